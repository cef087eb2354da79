//! A server to test, keys for it, and HTTP written by hand, which owes nothing to the client under test.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use whorl::{Ciphertexts, Options, Params, Port, SecretKey, ServerKey, Value};
use whorl_client::{Client, Upload};

use crate::sandbox::Sandbox;

/// Only a broken server makes a test wait this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Server {
    pub process: Child,
    pub url: String,
}

impl Server {
    /// Serves `add8.blif` and whatever `more` names, with its log in `log.txt`.
    pub fn start(sandbox: &Sandbox, more: &str) -> Self {
        Self::start_with(sandbox, more, &[])
    }

    pub fn start_with(sandbox: &Sandbox, more: &str, variables: &[(&str, PathBuf)]) -> Self {
        let log = std::fs::File::create(sandbox.path("log.txt")).unwrap();
        let mut command = sandbox.command(&format!(
            "serve add8.blif {more} --listen 127.0.0.1:0 --store store"
        ));
        command.envs(variables.iter().cloned());
        let mut process = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let url = line.trim().trim_start_matches("listening on ").to_owned();
        let server = Self { process, url };
        assert!(
            server.url.contains("://127.0.0.1:"),
            "{}",
            String::from_utf8_lossy(&sandbox.read("log.txt"))
        );
        server
    }

    pub fn client(&self) -> Client {
        Client::new(&self.url).unwrap()
    }

    pub fn host(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    /// Sends a request's head, whose first line is `request` and whose others are `headers`.
    pub fn begin(&self, request: &str, headers: &[&str]) -> TcpStream {
        let mut head = format!("{request} HTTP/1.1\r\nConnection: close\r\n");
        if !headers.iter().any(|header| header.starts_with("Host:")) {
            write!(head, "Host: {}\r\n", self.host()).unwrap();
        }
        for header in headers {
            write!(head, "{header}\r\n").unwrap();
        }
        let mut stream = TcpStream::connect(self.host()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(format!("{head}\r\n").as_bytes()).unwrap();
        stream
    }

    pub fn send(&self, request: &str, headers: &[&str], body: &[u8]) -> Answer {
        let length = format!("Content-Length: {}", body.len());
        let mut stream = self.begin(request, &[headers, &[&length]].concat());
        stream.write_all(body).unwrap();
        Answer::read(stream)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(&format!("GET {path}"), &[], &[])
    }

    /// A sample of `/metrics`; 0 if there is none yet.
    pub fn metric(&self, name: &str) -> f64 {
        let page = String::from_utf8(self.get("/metrics").body).unwrap();
        let value = page
            .lines()
            .find_map(|line| line.strip_prefix(&format!("whorl_{name} ")));
        value.map_or(0.0, |value| value.parse().unwrap())
    }

    /// The keys that it has newly stored.
    pub fn uploads(&self) -> f64 {
        self.metric(r#"requests_total{route="/v1/keys/{hash}",status="201"}"#)
    }

    #[cfg(unix)]
    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.process.id());
        assert!(
            std::process::Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }
}

/// Kills it, with no chance to tidy up.
impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub struct Answer {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let end = bytes
            .windows(4)
            .position(|four| four == b"\r\n\r\n")
            .unwrap();
        let head = String::from_utf8_lossy(&bytes[..end]).to_lowercase();
        Self {
            status: head[9..12].parse().unwrap(),
            head,
            body: bytes[end + 4..].to_vec(),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is_refusal(&self, status: u16, code: &str) {
        let text = String::from_utf8_lossy(&self.body);
        assert_eq!(self.status, status, "{text}");
        assert_eq!(self.json()["error"]["code"], code, "{text}");
    }
}

pub struct Keys {
    pub secret: SecretKey,
    pub server: ServerKey,
    pub upload: Upload,
}

impl Keys {
    pub fn toy() -> Self {
        Self::new(
            &Params::preset("toy").unwrap(),
            &Options::new().insecure(true),
        )
    }

    /// Secure, and slow enough that a long circuit can be caught in mid-run.
    pub fn small() -> Self {
        Self::new(&Params::default(), &Options::new().small_key(true))
    }

    pub fn new(params: &Params, options: &Options) -> Self {
        let (secret, server) = whorl::keygen(params, options).unwrap();
        let upload = Upload::new(&server).unwrap();
        Self {
            secret,
            server,
            upload,
        }
    }

    pub fn path(&self) -> String {
        format!("/v1/keys/{}", self.upload.hash())
    }

    /// Has the server add two numbers, and checks the sum.
    #[track_caller]
    pub fn add(&self, client: &Client, a: u8, b: u8) {
        let sum = client.call(
            "add8",
            &[a.into(), b.into()],
            &self.secret,
            &self.upload,
            &Options::new(),
        );
        assert_eq!(sum.unwrap(), [Value::from(u16::from(a) + u16::from(b))]);
    }

    /// The value 1 for each of the circuit's inputs.
    pub fn ones(&self, client: &Client, circuit: &str) -> [Ciphertexts; 1] {
        let ports: Vec<Port> = client.circuit(circuit).unwrap().inputs;
        [self
            .secret
            .encrypt_inputs(&ports, &vec![1.into(); ports.len()])
            .unwrap()]
    }
}

const CHAIN_WIDTH: usize = 61;

/// A netlist in which each gate needs the one before: a shift register with feedback, unrolled.
pub fn chain(steps: usize) -> String {
    let mut text = String::from("OUTPUT(y)\n");
    for bit in 0..CHAIN_WIDTH {
        writeln!(text, "INPUT(x[{bit}])\ns{bit} = BUF(x[{bit}])").unwrap();
    }
    for next in CHAIN_WIDTH..CHAIN_WIDTH + steps {
        let [last, middle, first] = [1, 23, CHAIN_WIDTH].map(|back| next - back);
        writeln!(
            text,
            "t{next} = AND(s{last}, s{middle})\ns{next} = XNOR(t{next}, s{first})"
        )
        .unwrap();
    }
    text + &format!("y = BUF(s{})\n", CHAIN_WIDTH + steps - 1)
}

/// What [`chain`] computes.
pub fn chain_result(steps: usize, x: u64) -> [Value; 1] {
    let mut bits: Vec<bool> = (0..CHAIN_WIDTH).map(|bit| x >> bit & 1 == 1).collect();
    for next in CHAIN_WIDTH..CHAIN_WIDTH + steps {
        bits.push((bits[next - 1] && bits[next - 23]) == bits[next - CHAIN_WIDTH]);
    }
    [u8::from(bits[bits.len() - 1]).into()]
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < PATIENCE, "it never came to pass");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The names of the files in one of the store's folders.
pub fn files_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = sandbox
        .path(&format!("store/{folder}"))
        .read_dir()
        .into_iter()
        .flatten();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}
