//! Clients' keys on disk, as `keys/USER/HASH.key`.
//!
//! An upload goes to a scratch file. It takes its name only once it is whole, checked and synced, and the name is
//! the hash of its content. So no key can replace another, and a kill at any moment leaves every stored key as it was.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use tempfile::{NamedTempFile, TempPath};
use whorl::frontend::{KeyOutline, error};
use whorl::{ErrorKind, FileInfo};
use whorl_protocol::{Code, Failure, KeyHash, KeyHasher, KeyInfo};

use crate::support::{Outcome, lock};
use crate::users::User;

/// Uploads and results. It is emptied at each start, so its name is one that nobody else would choose.
const SCRATCH: &str = ".whorl-scratch";
const LOCK_FILE: &str = ".whorl-lock";

pub struct Store {
    root: PathBuf,
    max_keys: u32,
    /// Held from counting a user's keys to adding one.
    adding: Mutex<()>,
    /// Keeps a second server out. The system lets go of it however this process ends.
    _lock: File,
}

/// A key that is in the store.
#[derive(Clone)]
pub struct StoredKey {
    pub hash: KeyHash,
    pub path: PathBuf,
    pub bytes: u64,
    pub outline: KeyOutline,
}

impl StoredKey {
    pub fn info(&self) -> KeyInfo {
        KeyInfo {
            hash: self.hash.clone(),
            bytes: self.bytes,
            key_id: self.outline.key_id().to_string(),
            params: self.outline.params().name().into(),
        }
    }

    /// A failure to read the key, in words that do not tell where the store is.
    pub fn unreadable(&self, cause: whorl::Error) -> Failure {
        if !self.path.exists() {
            return no_key(&self.hash);
        }
        if cause.kind() == ErrorKind::File {
            // Clients upload only what is missing, so a damaged key would otherwise stay for good.
            let _ = fs::remove_file(&self.path);
        }
        renamed(cause, &self.path, "the stored key")
    }
}

/// A key that is being received. Dropping it removes its file.
pub struct Incoming {
    file: NamedTempFile,
    hasher: KeyHasher,
}

impl Incoming {
    pub fn write(&mut self, bytes: &[u8]) -> Outcome<()> {
        self.hasher.update(bytes);
        self.file.write_all(bytes).map_err(disk_failure)
    }
}

impl Store {
    pub fn open(root: &Path, max_keys: u32) -> whorl::Result<Self> {
        let cannot = |cause: io::Error| {
            error(
                ErrorKind::Io,
                format_args!("cannot use {} as the store: {cause}", root.display()),
            )
        };
        fs::create_dir_all(root.join("keys")).map_err(cannot)?;
        let lock_file = File::create(root.join(LOCK_FILE)).map_err(cannot)?;
        lock_file.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => cannot(io::Error::other("another server is using it")),
            TryLockError::Error(cause) => cannot(cause),
        })?;
        let scratch = root.join(SCRATCH);
        if scratch.exists() {
            fs::remove_dir_all(&scratch).map_err(cannot)?;
        }
        fs::create_dir(&scratch).map_err(cannot)?;
        Ok(Self {
            root: root.into(),
            max_keys,
            adding: Mutex::default(),
            _lock: lock_file,
        })
    }

    fn folder(&self, user: &User) -> PathBuf {
        self.root.join("keys").join(user.to_string())
    }

    pub fn path(&self, user: &User, hash: &KeyHash) -> PathBuf {
        self.folder(user).join(format!("{hash}.key"))
    }

    /// A key whose header cannot be read counts as missing, so that its client uploads it again.
    pub fn get(&self, user: &User, hash: &KeyHash) -> Outcome<StoredKey> {
        let path = self.path(user, hash);
        let (Ok(metadata), Ok(outline)) = (path.metadata(), KeyOutline::read(&path)) else {
            return Err(no_key(hash));
        };
        Ok(StoredKey {
            hash: hash.clone(),
            bytes: metadata.len(),
            path,
            outline,
        })
    }

    fn hashes(&self, user: &User) -> Vec<KeyHash> {
        let entries = fs::read_dir(self.folder(user))
            .into_iter()
            .flatten()
            .flatten();
        let hash = |entry: fs::DirEntry| {
            entry
                .file_name()
                .to_str()?
                .strip_suffix(".key")?
                .parse()
                .ok()
        };
        let mut hashes: Vec<KeyHash> = entries.filter_map(hash).collect();
        hashes.sort();
        hashes
    }

    pub fn list(&self, user: &User) -> Vec<KeyInfo> {
        let hashes = self.hashes(user);
        let keys = hashes.iter().filter_map(|hash| self.get(user, hash).ok());
        keys.map(|key| key.info()).collect()
    }

    pub fn remove(&self, user: &User, hash: &KeyHash) -> Outcome<()> {
        fs::remove_file(self.path(user, hash)).map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => no_key(hash),
            _ => disk_failure(cause),
        })
    }

    /// Refuses a further key if the user has no room for it.
    pub fn check_quota(&self, user: &User, hash: &KeyHash) -> Outcome<()> {
        let hashes = self.hashes(user);
        if hashes.len() >= self.max_keys as usize && !hashes.contains(hash) {
            return Err(Code::Quota.because(format_args!(
                "you have stored {} keys, which is the limit (--max-keys); delete one",
                hashes.len()
            )));
        }
        Ok(())
    }

    pub fn incoming(&self) -> Outcome<Incoming> {
        Ok(Incoming {
            file: self.scratch_file()?,
            hasher: KeyHasher::default(),
        })
    }

    /// Checks a whole upload and gives it its name. Tells whether the key is new.
    pub fn add(
        &self,
        user: &User,
        hash: &KeyHash,
        incoming: Incoming,
        outline: KeyOutline,
    ) -> Outcome<(bool, StoredKey)> {
        let Incoming { file, hasher } = incoming;
        let found = hasher.finish();
        if found != *hash {
            let message = format_args!("the body's SHA-256 is {found}, not the hash in the path");
            return Err(Code::WrongHash.because(message));
        }
        FileInfo::verify(file.path()).map_err(|cause| renamed(cause, file.path(), "the key"))?;
        file.as_file().sync_all().map_err(disk_failure)?;
        let bytes = file.as_file().metadata().map_err(disk_failure)?.len();

        let _adding = lock(&self.adding);
        self.check_quota(user, hash)?;
        let (folder, path) = (self.folder(user), self.path(user, hash));
        let is_new = !path.exists();
        fs::create_dir_all(&folder).map_err(disk_failure)?;
        file.persist(&path)
            .map_err(|failed| disk_failure(failed.error))?;
        for folder in folder.ancestors().take(3) {
            // Some systems cannot open or sync a folder, and the file is whole either way.
            let _ = File::open(folder).and_then(|folder| folder.sync_all());
        }
        let hash = found;
        Ok((
            is_new,
            StoredKey {
                hash,
                path,
                bytes,
                outline,
            },
        ))
    }

    /// Results wait on disk, so that those nobody fetches take no memory.
    pub fn keep_result(&self, bytes: &[u8]) -> Outcome<TempPath> {
        let mut file = self.scratch_file()?;
        file.write_all(bytes).map_err(disk_failure)?;
        Ok(file.into_temp_path())
    }

    fn scratch_file(&self) -> Outcome<NamedTempFile> {
        NamedTempFile::new_in(self.root.join(SCRATCH)).map_err(disk_failure)
    }
}

fn no_key(hash: &KeyHash) -> Failure {
    Code::NoKey.because(format_args!(
        "you have stored no key with the hash {hash}; upload it"
    ))
}

/// Only the kind is told, since the cause itself may name a path.
pub fn disk_failure(cause: io::Error) -> Failure {
    Code::Internal.because(format_args!(
        "the server cannot use its store: {}",
        cause.kind()
    ))
}

fn renamed(cause: whorl::Error, path: &Path, name: &str) -> Failure {
    let Failure { code, message } = cause.into();
    code.because(message.replace(&path.display().to_string(), name))
}
