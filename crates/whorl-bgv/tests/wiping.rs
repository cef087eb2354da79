//! No block of memory that is freed may depend on a secret.
//!
//! The allocator here adds up a hash of every word in every block that is freed. Each test does the same work with
//! other secrets and other noise: if all that depends on them was wiped, the sums are equal.
//!
//! A freed block with padding, or with the unused part of a `None`, holds whatever was on the stack, and makes a
//! test fail on some machines only. Running these tests under valgrind names every such block; there must be none.

// An allocator cannot be written without it.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use whorl_bgv::{Context, Input, Params, Rekey, SecretKey, presets};
use whorl_math::random::SecretRng;

thread_local! {
    static FREED: Cell<Option<u64>> = const { Cell::new(None) };
}

struct Watching;

// SAFETY: every request goes to the system's allocator. The default `realloc` allocates, copies and frees.
unsafe impl GlobalAlloc for Watching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller vouches for the layout. Zeros keep a block's earlier contents out of the sums.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if let Some(mut sum) = FREED.get() {
            for at in 0..layout.size() / size_of::<u64>() {
                // SAFETY: the block is still allocated, this word lies in it, and it was written at least once.
                let word =
                    u64::from_ne_bytes(unsafe { block.cast::<[u8; 8]>().add(at).read_volatile() });
                // Addresses differ from run to run. No float but zero has its top 16 bits clear, as they have.
                if word >> 48 != 0 {
                    sum = sum.wrapping_add((word ^ word >> 32).wrapping_mul(2 * at as u64 + 1));
                }
            }
            FREED.set(Some(sum));
        }
        // SAFETY: the caller vouches for the block and its layout.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watching = Watching;

/// The sum over what `work` frees. What it returns is freed unwatched, so that may be public data.
fn freed_by<T>(work: impl FnOnce() -> T) -> u64 {
    FREED.set(Some(0));
    let _public = work();
    FREED.take().unwrap()
}

/// Runs `freed` with two generators, on a ring with a power of two for its index and on one with recryption.
fn assert_no_trace(freed: impl Fn(&Context, &mut SecretRng) -> u64) {
    for preset in ["bgv-toy", "bgv-toy-bytes"] {
        let context = Context::new(Params::new(presets::get(preset).unwrap().literal).unwrap());
        let [one, other] =
            [1, 2].map(|seed| freed(&context, &mut SecretRng::insecure_for_tests(seed)));
        assert_eq!(one, other, "{preset}");
    }
}

struct Bytes<'a>(&'a [u8]);

impl Input for Bytes<'_> {
    type Error = String;

    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), String> {
        std::io::Read::read_exact(&mut self.0, bytes).map_err(|error| error.to_string())
    }

    fn damaged(&self, reason: &str) -> String {
        reason.into()
    }
}

#[test]
fn the_allocator_notices_a_block_that_is_not_wiped() {
    let leak = |value: f64| freed_by(|| drop(std::hint::black_box(vec![value, 0.0])));
    assert_ne!(leak(1.0), leak(-1.0));
}

#[test]
fn making_and_dropping_a_secret_key_leaves_no_trace() {
    assert_no_trace(|context, rng| freed_by(|| drop(SecretKey::generate(context, rng))));
}

#[test]
fn storing_and_loading_a_secret_key_leaves_no_trace() {
    assert_no_trace(|context, rng| {
        let secret = SecretKey::generate(context, rng);
        let mut stored = Vec::with_capacity(context.params().degree());
        freed_by(|| {
            let mut output = |bytes: &[u8]| std::io::Write::write_all(&mut stored, bytes);
            secret.write(context, &mut output).unwrap();
            drop(SecretKey::read(context, &mut Bytes(&stored)).unwrap());
        })
    });
}

#[test]
fn making_the_public_keys_leaves_no_trace() {
    assert_no_trace(|context, rng| {
        let [old, new] = [(); 2].map(|()| SecretKey::generate(context, rng));
        freed_by(|| {
            let server = old.server_key(context, rng, 1, &|_, _| true);
            let public = new.public_key(context, rng);
            (Rekey::generate(context, &old, &public, rng), public, server)
        })
    });
}

#[test]
fn encrypting_and_decrypting_leave_no_trace_of_the_key_or_the_noise() {
    assert_no_trace(|context, rng| {
        let secret = SecretKey::generate(context, rng);
        let public = secret.public_key(context, rng);
        let slots = [vec![7], vec![200]];
        freed_by(|| {
            let both = [
                secret.encrypt(context, &slots, rng),
                public.encrypt(context, &slots, rng),
            ];
            for ciphertext in &both {
                assert_eq!(secret.decrypt(context, ciphertext).unwrap()[1][0], 200);
            }
            both
        })
    });
}
