//! The three keys, and their files.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use whorl::{FileInfo, Params, Passphrase, PublicKey, SecretKey, ServerKey};
use zeroize::Zeroizing;

use crate::arguments::{array, file_path, optional_text, required};
use crate::buffers::WhorlBuffer;
use crate::error::{Result, WhorlError, creating, guarded};
use crate::options::{WhorlOptions, or_default};

/// Encrypts and decrypts. It never goes to the server, and is wiped when it is freed.
pub struct WhorlSecretKey(pub(crate) SecretKey);

/// Encrypts, and cannot decrypt.
pub struct WhorlPublicKey(pub(crate) PublicKey);

/// Runs programs, and cannot decrypt.
pub struct WhorlServerKey(pub(crate) ServerKey);

/// Makes a secret key. `params` is a preset's name or a parameter file's path, or NULL for the default.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_secret_key_new(
    params: *const c_char,
    options: Option<&WhorlOptions>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlSecretKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let name = unsafe { optional_text(params, "params") }?;
        let params = name.map(Params::find).transpose()?.unwrap_or_default();
        Ok(WhorlSecretKey(SecretKey::generate(
            &params,
            &or_default(options),
        )?))
    })
}

/// Reads and checks a file. `passphrase` is NULL unless the key is under one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_secret_key_load(
    path: *const c_char,
    passphrase: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlSecretKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let (path, passphrase) = unsafe { (file_path(path)?, read_passphrase(passphrase)?) };
        Ok(WhorlSecretKey(match passphrase {
            Some(passphrase) => SecretKey::load_locked(path, &passphrase)?,
            None => SecretKey::load(path)?,
        }))
    })
}

/// Like `whorl_secret_key_load`, for a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_secret_key_from_bytes(
    bytes: *const u8,
    size: usize,
    passphrase: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlSecretKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let (bytes, passphrase) =
            unsafe { (array(bytes, size, "bytes")?, read_passphrase(passphrase)?) };
        Ok(WhorlSecretKey(match passphrase {
            Some(passphrase) if FileInfo::from_bytes(bytes)?.is_locked() => {
                SecretKey::from_bytes(&passphrase.unlock(bytes)?)?
            }
            _ => SecretKey::from_bytes(bytes)?,
        }))
    })
}

/// Writes a file that only its owner can read, under `passphrase` unless that is NULL. It overwrites nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_secret_key_save(
    key: Option<&WhorlSecretKey>,
    path: *const c_char,
    passphrase: *const c_char,
) -> Option<Box<WhorlError>> {
    guarded(|| {
        // SAFETY: the header asks for valid pointers.
        let (path, passphrase) = unsafe { (file_path(path)?, read_passphrase(passphrase)?) };
        let key = &required(key, "key")?.0;
        Ok(match passphrase {
            Some(passphrase) => key.save_locked(path, &passphrase),
            None => key.save(path),
        }?)
    })
}

/// The bytes that `whorl_secret_key_save` would write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_secret_key_to_bytes(
    key: Option<&WhorlSecretKey>,
    passphrase: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlBuffer>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let passphrase = unsafe { read_passphrase(passphrase) }?;
        let clear = Zeroizing::new(required(key, "key")?.0.to_bytes());
        Ok(match passphrase {
            Some(passphrase) => WhorlBuffer::new(passphrase.lock(&clear)?),
            None => WhorlBuffer::new(clear.as_slice()),
        })
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_secret_key_free(key: Option<Box<WhorlSecretKey>>) {
    drop(key);
}

unsafe fn read_passphrase(passphrase: *const c_char) -> Result<Option<Passphrase>> {
    // SAFETY: the caller passes on a pointer from C, which the header asks to be valid.
    let text = unsafe { optional_text(passphrase, "passphrase") }?;
    Ok(text.map(Passphrase::new).transpose()?)
}

/// Makes a public key, with which anyone can encrypt for `secret`.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_public_key_new(
    secret: Option<&WhorlSecretKey>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlPublicKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        Ok(WhorlPublicKey(required(secret, "secret")?.0.public_key()?))
    })
}

/// Reads and checks a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_public_key_load(
    path: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlPublicKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let path = unsafe { file_path(path) }?;
        Ok(WhorlPublicKey(PublicKey::load(path)?))
    })
}

/// Like `whorl_public_key_load`, for a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_public_key_from_bytes(
    bytes: *const u8,
    size: usize,
    result: Option<&mut MaybeUninit<Option<Box<WhorlPublicKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let bytes = unsafe { array(bytes, size, "bytes") }?;
        Ok(WhorlPublicKey(PublicKey::from_bytes(bytes)?))
    })
}

/// Writes a file atomically. It replaces no secret key, and no key of another kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_public_key_save(
    key: Option<&WhorlPublicKey>,
    path: *const c_char,
) -> Option<Box<WhorlError>> {
    guarded(|| {
        // SAFETY: the header asks for valid pointers.
        let path = unsafe { file_path(path) }?;
        Ok(required(key, "key")?.0.save(path)?)
    })
}

/// The bytes that `whorl_public_key_save` would write.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_public_key_to_bytes(
    key: Option<&WhorlPublicKey>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlBuffer>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        Ok(WhorlBuffer::new(required(key, "key")?.0.to_bytes()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_public_key_free(key: Option<Box<WhorlPublicKey>>) {
    drop(key);
}

/// Makes the key that computes on the ciphertexts of `secret`.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_server_key_new(
    secret: Option<&WhorlSecretKey>,
    options: Option<&WhorlOptions>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlServerKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        let secret = &required(secret, "secret")?.0;
        Ok(WhorlServerKey(secret.server_key(&or_default(options))?))
    })
}

/// Reads and checks a file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_server_key_load(
    path: *const c_char,
    result: Option<&mut MaybeUninit<Option<Box<WhorlServerKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let path = unsafe { file_path(path) }?;
        Ok(WhorlServerKey(ServerKey::load(path)?))
    })
}

/// Like `whorl_server_key_load`, for a file's bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_server_key_from_bytes(
    bytes: *const u8,
    size: usize,
    result: Option<&mut MaybeUninit<Option<Box<WhorlServerKey>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        // SAFETY: the header asks for valid pointers.
        let bytes = unsafe { array(bytes, size, "bytes") }?;
        Ok(WhorlServerKey(ServerKey::from_bytes(bytes)?))
    })
}

/// Writes a file atomically. It replaces no secret key, and no key of another kind.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn whorl_server_key_save(
    key: Option<&WhorlServerKey>,
    path: *const c_char,
) -> Option<Box<WhorlError>> {
    guarded(|| {
        // SAFETY: the header asks for valid pointers.
        let path = unsafe { file_path(path) }?;
        Ok(required(key, "key")?.0.save(path)?)
    })
}

/// The bytes that `whorl_server_key_save` would write.
#[unsafe(no_mangle)]
pub extern "C" fn whorl_server_key_to_bytes(
    key: Option<&WhorlServerKey>,
    result: Option<&mut MaybeUninit<Option<Box<WhorlBuffer>>>>,
) -> Option<Box<WhorlError>> {
    creating(result, || {
        Ok(WhorlBuffer::new(required(key, "key")?.0.to_bytes()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn whorl_server_key_free(key: Option<Box<WhorlServerKey>>) {
    drop(key);
}
