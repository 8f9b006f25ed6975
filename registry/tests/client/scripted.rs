//! An HTTP server that follows a script and keeps the requests.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Debug, Clone)]
pub struct Request {
    /// The method and the target.
    pub line: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Clone)]
pub enum Step {
    /// Writes these bytes and closes.
    Raw(String),
    /// Writes the first text, then the second again and again with a pause.
    Endless(String, String, Duration),
    Silence,
    /// Acts as a proxy for a `CONNECT` to this address.
    Tunnel(String),
}

pub fn reply(status: u16, body: impl ToString) -> Step {
    reply_with(status, "", body)
}

pub fn reply_with(status: u16, headers: &str, body: impl ToString) -> Step {
    let body = body.to_string();
    let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}");
    Step::Raw(format!("{head}content-length: {}\r\n\r\n{body}", body.len()))
}

pub fn refusal(code: u32, message: &str) -> Step {
    let status = code.to_string()[..3].parse().unwrap();
    reply(status, json!({"error_code": code, "message": message}))
}

pub fn schema() -> Step {
    reply(200, json!({"id": 1, "schema": "\"int\"", "futureMember": [1]}))
}

pub fn hang_up() -> Step {
    Step::Raw(String::new())
}

impl Server {
    /// Plays the steps in order, and then the last one for ever.
    pub fn playing(steps: impl Into<Vec<Step>>) -> Self {
        let steps = steps.into();
        Self::answering(move |index, _| steps[index.min(steps.len() - 1)].clone())
    }

    pub fn answering(script: impl Fn(usize, &Request) -> Step + Send + Sync + 'static) -> Self {
        Self::start(None, script)
    }

    pub fn start(
        tls: Option<ServerConfig>,
        script: impl Fn(usize, &Request) -> Step + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = Arc::clone(&requests);
        let next_step = Arc::new(move |request: Request| {
            let mut seen = seen.lock().unwrap();
            let step = script(seen.len(), &request);
            seen.push(request);
            step
        });
        let tls = tls.map(Arc::new);
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, next_step) = (tls.clone(), Arc::clone(&next_step));
                thread::spawn(move || match tls {
                    None => serve(&socket, &socket, &*next_step),
                    Some(tls) => {
                        let stream = StreamOwned::new(ServerConnection::new(tls).unwrap(), &socket);
                        serve(stream, &socket, &*next_step)
                    }
                });
            }
        });
        Self { url, requests }
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.line).collect()
    }

    /// One header of every request, empty where it is missing.
    pub fn header(&self, name: &str) -> Vec<String> {
        self.requests().iter().map(|r| r.headers.get(name).cloned().unwrap_or_default()).collect()
    }

    pub fn bodies(&self) -> Vec<Value> {
        self.requests().iter().map(|r| serde_json::from_str(&r.body).unwrap_or_default()).collect()
    }
}

fn serve(
    stream: impl Read + Write,
    socket: &TcpStream,
    next_step: &dyn Fn(Request) -> Step,
) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut lines = reader.by_ref().lines();
    let line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let headers: BTreeMap<_, _> = (lines.map_while(Result::ok))
        .map_while(|line| line.split_once(": ").map(|(n, v)| (n.to_lowercase(), v.to_owned())))
        .collect();
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    let body = io::read_to_string(reader.by_ref().take(length))?;
    let line = line.trim_end_matches(" HTTP/1.1").to_owned();
    let mut stream = reader.into_inner();
    match next_step(Request { line, headers, body }) {
        Step::Raw(text) => stream.write_all(text.as_bytes())?,
        Step::Silence => drop(io::copy(&mut stream, &mut io::sink())?),
        Step::Endless(head, filler, pause) => {
            stream.write_all(head.as_bytes())?;
            loop {
                stream.write_all(filler.as_bytes())?;
                thread::sleep(pause);
            }
        }
        Step::Tunnel(address) => {
            let target = TcpStream::connect(address)?;
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            thread::scope(|scope| {
                scope.spawn(|| io::copy(&mut &target, &mut &*socket));
                io::copy(&mut &*socket, &mut &target)
            })?;
        }
    }
    stream.flush()
}
