//! What the npm package asks of WebAssembly. js/src wraps it in classes.
//!
//! Keys and ciphertexts cross as the bytes of their files, so JavaScript holds no handle that it would have to free.
//! Copies of a secret key on this side are wiped.

use std::fmt::Display;

use serde_json::json;
use wasm_bindgen::prelude::{JsValue, wasm_bindgen};
use whorl::{
    Ciphertexts, EncryptionKey, ErrorKind, FileInfo, Options, Params, Passphrase, PublicKey,
    SecretKey, ServerKey,
};
use whorl_protocol::CircuitInfo;
use zeroize::Zeroizing;

/// It is thrown as JSON text, which js/src/error.ts reads.
pub struct Refusal {
    code: &'static str,
    message: String,
}

type Result<T> = std::result::Result<T, Refusal>;

fn bad_value(message: impl Display) -> Refusal {
    Refusal {
        code: "bad_value",
        message: message.to_string(),
    }
}

impl From<whorl::Error> for Refusal {
    fn from(error: whorl::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::File => "bad_file",
            ErrorKind::Value => "bad_value",
            ErrorKind::Params => "bad_params",
            ErrorKind::Insecure => "insecure",
            ErrorKind::KeyMismatch => "key_mismatch",
            ErrorKind::Noise => "noise",
            ErrorKind::Limit => "too_large",
            _ => "internal",
        };
        let message = error.to_string();
        Self { code, message }
    }
}

impl From<Refusal> for JsValue {
    fn from(Refusal { code, message }: Refusal) -> Self {
        json!({"code": code, "message": message}).to_string().into()
    }
}

fn secret_key(file: Vec<u8>) -> Result<SecretKey> {
    Ok(SecretKey::from_bytes(&Zeroizing::new(file))?)
}

/// Refuses a file that is damaged, or of another kind.
#[wasm_bindgen]
pub fn check(file: Vec<u8>, kind: &str) -> Result<()> {
    let file = Zeroizing::new(file);
    match kind {
        "secret key" => drop(SecretKey::from_bytes(&file)?),
        "public key" => drop(PublicKey::from_bytes(&file)?),
        "server key" => drop(ServerKey::from_bytes(&file)?),
        _ => drop(Ciphertexts::from_bytes(&file)?),
    }
    Ok(())
}

/// A file's header, in JSON.
#[wasm_bindgen]
pub fn header(file: Vec<u8>) -> Result<String> {
    Ok(FileInfo::from_bytes(&Zeroizing::new(file))?.to_json())
}

/// `params` is a preset's name, or the text of a parameter file.
#[wasm_bindgen(js_name = makeSecretKey)]
pub fn make_secret_key(
    params: Option<String>,
    insecure: bool,
    seed: Option<Vec<u8>>,
) -> Result<Vec<u8>> {
    let params = match params {
        None => Params::default(),
        Some(text) if text.contains('{') => Params::from_json(&text)?,
        Some(name) => Params::preset(&name)?,
    };
    let options = Options::new().insecure(insecure);
    let Some(seed) = seed.map(Zeroizing::new) else {
        return Ok(SecretKey::generate(&params, &options)?.to_bytes());
    };
    let Ok(seed) = seed.as_slice().try_into() else {
        let length = seed.len();
        return Err(bad_value(format_args!("a seed has 32 bytes, not {length}")));
    };
    Ok(SecretKey::from_seed(&params, seed, &options)?.to_bytes())
}

#[wasm_bindgen(js_name = makePublicKey)]
pub fn make_public_key(secret: Vec<u8>) -> Result<Vec<u8>> {
    Ok(secret_key(secret)?.public_key()?.to_bytes())
}

#[wasm_bindgen(js_name = makeServerKey)]
pub fn make_server_key(secret: Vec<u8>, small: bool) -> Result<Vec<u8>> {
    let options = Options::new().small_key(small);
    Ok(secret_key(secret)?.server_key(&options)?.to_bytes())
}

#[wasm_bindgen]
pub fn lock(secret: Vec<u8>, passphrase: String) -> Result<Vec<u8>> {
    Ok(Passphrase::new(passphrase)?.lock(&Zeroizing::new(secret))?)
}

#[wasm_bindgen]
pub fn unlock(file: &[u8], passphrase: String) -> Result<Vec<u8>> {
    Ok(Passphrase::new(passphrase)?.unlock(file)?.to_vec())
}

/// `circuit` is as a server describes one. `names` is empty if the values are in order.
#[wasm_bindgen]
pub fn encrypt(
    key: Vec<u8>,
    circuit: &str,
    names: Vec<String>,
    texts: Vec<String>,
) -> Result<Vec<u8>> {
    let key = EncryptionKey::from_bytes(&Zeroizing::new(key))?;
    let circuit: CircuitInfo = serde_json::from_str(circuit)
        .map_err(|cause| bad_value(format_args!("the circuit's ports are malformed: {cause}")))?;
    let mut values = Vec::with_capacity(texts.len());
    for (index, text) in texts.iter().enumerate() {
        values.push((names.get(index).map(String::as_str), text.as_str()));
    }
    Ok(circuit.encrypt_texts(&key, &values)?.to_bytes())
}

/// The name, the type and the text of each value, in JSON.
#[wasm_bindgen]
pub fn decrypt(secret: Vec<u8>, file: &[u8]) -> Result<String> {
    let ciphertexts = Ciphertexts::from_bytes(file)?;
    let values = secret_key(secret)?.decrypt_all(&ciphertexts)?;
    let mut rows = Vec::with_capacity(values.len());
    for (port, value) in ciphertexts.ports().iter().zip(&values) {
        let ty = port.ty();
        rows.push(json!([port.name(), ty.to_string(), ty.format_value(value)]));
    }
    Ok(json!(rows).to_string())
}
