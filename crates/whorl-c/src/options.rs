//! Threads, limits and the progress hook.

use std::ffi::{c_char, c_void};
use std::ops::ControlFlow;

use whorl::{Options, Progress};

use crate::buffers::c_string;

/// What a caller may adjust about a long operation. NULL stands for the defaults wherever options are taken.
pub struct WhorlOptions(Options);

/// Sees the steps that are `done` of a `stage`, such as "bootstraps"; `total` is 0 if it is not known.
/// It returns false to cancel. It may be called on any thread, and must not throw or jump out.
pub type WhorlProgressHook = Option<
    unsafe extern "C" fn(context: *mut c_void, stage: *const c_char, done: u64, total: u64) -> bool,
>;

pub(crate) fn or_default(options: Option<&WhorlOptions>) -> Options {
    options.map_or_else(Options::new, |options| options.0.clone())
}

fn change(options: Option<&mut WhorlOptions>, edit: impl FnOnce(Options) -> Options) {
    if let Some(options) = options {
        options.0 = edit(options.0.clone());
    }
}

/// The defaults: all cores, a memory limit of 8 GiB, secure parameters only, and full server keys.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_options_new() -> Box<WhorlOptions> {
    Box::new(WhorlOptions(Options::new()))
}

/// 0 means one for each core. Threads are started for a call, and end with it.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_options_set_threads(options: Option<&mut WhorlOptions>, threads: usize) {
    change(options, |options| options.threads(threads));
}

/// Work that is predicted to need more is refused before it starts.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_options_set_memory_limit(options: Option<&mut WhorlOptions>, bytes: u64) {
    change(options, |options| options.memory_limit(bytes));
}

/// Allows making keys for parameters that are not secure, such as "toy".
#[unsafe(no_mangle)]
pub extern "C" fn whorl_options_set_insecure(options: Option<&mut WhorlOptions>, insecure: bool) {
    change(options, |options| options.insecure(insecure));
}

/// Makes server keys in their small form, which is far slower for tables, shifts and products.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_options_set_small_key(options: Option<&mut WhorlOptions>, small: bool) {
    change(options, |options| options.small_key(small));
}

/// Calls `hook` as work advances, or nothing if it is NULL. `context` must last while the options are used.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_options_set_progress(
    options: Option<&mut WhorlOptions>,
    hook: WhorlProgressHook,
    context: *mut c_void,
) {
    // As a number, it can go to any thread.
    let context = context.expose_provenance();
    let report = move |progress: Progress| {
        let stage = c_string(progress.stage);
        let context = std::ptr::with_exposed_provenance_mut(context);
        // SAFETY: the caller gave the hook and its context for this use, and `stage` outlives the call.
        let call = |hook: unsafe extern "C" fn(_, _, _, _) -> bool| unsafe {
            hook(context, stage.as_ptr(), progress.done, progress.total)
        };
        if hook.is_none_or(call) {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    change(options, |options| options.on_progress(report));
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_options_free(options: Option<Box<WhorlOptions>>) {
    drop(options);
}
