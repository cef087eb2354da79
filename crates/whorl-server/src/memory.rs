//! The prepared keys, and the account that keeps them and the runs within the memory limit.
//!
//! A job takes a [`Lease`] on its key and on room for its wires. To make room, the keys that no job holds are dropped,
//! the one that was used longest ago first. If that is not enough the job waits, and those behind it wait too, so a
//! large key is never starved by small ones.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use tokio::sync::Notify;
use whorl::frontend::report;
use whorl::{Options, Pool, Program, ServerKey};

use crate::loader::Loader;
use crate::store::StoredKey;
use crate::support::{Outcome, lock};

/// The bytes that one job needs.
#[derive(Clone, Copy)]
pub struct Need {
    /// Its key, with the parts prepared that its program uses. Jobs under one key share these.
    pub key: u64,
    pub run: u64,
}

pub struct Memory {
    capacity: u64,
    pool: Pool,
    account: Mutex<Account>,
    /// A fair lock, held by the job that is first in line.
    turn: tokio::sync::Mutex<()>,
    freed: Notify,
    loader: Loader,
}

#[derive(Default)]
struct Account {
    keys: HashMap<PathBuf, Resident>,
    run_bytes: u64,
    evictions: u64,
}

struct Resident {
    bytes: u64,
    leases: usize,
    last_used: Instant,
    slot: Arc<Mutex<Slot>>,
}

#[derive(Default)]
struct Slot {
    key: Option<ServerKey>,
    /// The greatest [`Need::key`] that it has been prepared for.
    prepared: u64,
}

pub struct Usage {
    pub bytes: u64,
    pub keys: usize,
    pub evictions: u64,
}

impl Account {
    fn used(&self) -> u64 {
        self.run_bytes + self.keys.values().map(|key| key.bytes).sum::<u64>()
    }

    /// Drops idle keys until `need` fits, and tells whether it does.
    fn make_room(&mut self, path: &Path, need: Need, capacity: u64) -> bool {
        loop {
            let held = self.keys.get(path).map_or(0, |key| key.bytes);
            if self.used() + need.key.saturating_sub(held) + need.run <= capacity {
                return true;
            }
            // The job's own key goes last: it may hold parts that this job does not need.
            let idle = self.keys.iter().filter(|(_, key)| key.leases == 0);
            let Some((victim, _)) = idle.min_by_key(|&(other, key)| (other == path, key.last_used))
            else {
                return false;
            };
            self.keys.remove(&victim.clone());
            self.evictions += 1;
        }
    }
}

impl Memory {
    pub fn new(capacity: u64, options: &Options) -> Self {
        Self {
            capacity,
            pool: Pool::new(options),
            account: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            freed: Notify::new(),
            loader: Loader::start(),
        }
    }

    pub fn can_hold(&self, need: Need) -> bool {
        need.key.saturating_add(need.run) <= self.capacity
    }

    /// Waits until there is room. The caller has checked [`Self::can_hold`].
    pub async fn lease(self: &Arc<Self>, path: &Path, need: Need) -> Lease {
        let _turn = self.turn.lock().await;
        loop {
            if let Some(lease) = self.try_lease(path, need) {
                return lease;
            }
            self.freed.notified().await;
        }
    }

    fn try_lease(self: &Arc<Self>, path: &Path, need: Need) -> Option<Lease> {
        let mut account = lock(&self.account);
        if !account.make_room(path, need, self.capacity) {
            return None;
        }
        account.run_bytes += need.run;
        let key = account.keys.entry(path.into()).or_insert_with(|| Resident {
            bytes: 0,
            leases: 0,
            last_used: Instant::now(),
            slot: Arc::default(),
        });
        key.bytes = key.bytes.max(need.key);
        key.leases += 1;
        Some(Lease {
            memory: self.clone(),
            path: path.into(),
            need,
        })
    }

    /// Drops a key now, unless a job holds it.
    pub fn forget(&self, path: &Path) {
        let mut account = lock(&self.account);
        if account.keys.get(path).is_some_and(|key| key.leases == 0) {
            account.keys.remove(path);
        }
    }

    pub fn usage(&self) -> Usage {
        let account = lock(&self.account);
        Usage {
            bytes: account.used(),
            keys: account.keys.len(),
            evictions: account.evictions,
        }
    }
}

/// Room for one job. Its key stays in memory until this is dropped.
pub struct Lease {
    memory: Arc<Memory>,
    path: PathBuf,
    need: Need,
}

impl Lease {
    /// The key, on the shared pool and ready for the program. Jobs that race for one key load it once.
    pub fn key(
        &self,
        stored: &StoredKey,
        program: &Program,
        options: &Options,
    ) -> Outcome<ServerKey> {
        let slot = lock(&self.memory.account).keys[&self.path].slot.clone();
        let mut slot = lock(&slot);
        if let Some(key) = slot.key.as_ref().filter(|_| slot.prepared >= self.need.key) {
            return Ok(key.clone());
        }
        let (loaded, pool) = (slot.key.clone(), self.memory.pool.clone());
        let (stored, program, options) = (stored.clone(), program.clone(), options.clone());
        let key = self.memory.loader.run(move || {
            report(&options, "loading the key", 0, 1)?;
            let key = match loaded {
                Some(key) => key,
                None => ServerKey::load(&stored.path)
                    .map_err(|cause| stored.unreadable(cause))?
                    .with_pool(&pool),
            };
            key.prepare_for(&program, &options)?;
            Ok(key)
        })?;
        slot.key = Some(key.clone());
        slot.prepared = self.need.key;
        Ok(key)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut account = lock(&self.memory.account);
        account.run_bytes -= self.need.run;
        if let Some(key) = account.keys.get_mut(&self.path) {
            key.leases -= 1;
            key.last_used = Instant::now();
        }
        self.memory.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_idle_keys_give_way_and_the_oldest_goes_first() {
        let memory = Arc::new(Memory::new(100, &Options::new()));
        let lease = |name: &str, key, run| memory.try_lease(Path::new(name), Need { key, run });
        let holds = |name: &str| lock(&memory.account).keys.contains_key(Path::new(name));

        let busy = lease("busy", 30, 5).unwrap();
        drop(lease("old", 30, 5).unwrap());
        lock(&memory.account)
            .keys
            .get_mut(Path::new("old"))
            .unwrap()
            .last_used -= std::time::Duration::from_secs(1);
        drop(lease("recent", 30, 5).unwrap());
        let new = lease("new", 30, 5).unwrap();
        assert_eq!(["busy", "old", "recent"].map(holds), [true, false, true]);
        assert_eq!(memory.usage().bytes, 100);

        assert!(lease("large", 60, 5).is_none());
        assert!(
            lease("busy", 30, 5).is_some(),
            "a second job shares the key"
        );
        drop((busy, new));
        drop(lease("large", 90, 5).unwrap());
        assert!(
            lease("large", 10, 80).is_some(),
            "its own unused parts give way too"
        );
    }
}
