//! Sockets that can be closed at once and from any thread, which axum's own cannot.

use std::{
    future::poll_fn,
    io,
    net::{Shutdown, SocketAddr, ToSocketAddrs},
    sync::{Arc, Mutex, Weak},
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{extract::connect_info::Connected, serve::IncomingStream};
use tokio::net::{TcpListener, TcpStream};

use super::lock;

#[derive(Clone)]
pub(super) struct Listener(Arc<Mutex<Sockets>>);

struct Sockets {
    listening: Option<TcpListener>,
    connections: Vec<Weak<std::net::TcpStream>>,
}

/// A second handle on the socket that a request came in on.
#[derive(Clone, Debug)]
pub(super) struct Connection(Arc<std::net::TcpStream>);

impl Listener {
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<(Self, SocketAddr)> {
        let socket = std::net::TcpListener::bind(address)?;
        socket.set_nonblocking(true)?;
        let address = socket.local_addr()?;
        let listening = Some(TcpListener::from_std(socket)?);
        Ok((Self(Arc::new(Mutex::new(Sockets { listening, connections: Vec::new() }))), address))
    }

    pub fn close(&self) {
        let mut sockets = lock(&self.0);
        sockets.listening = None;
        let open = sockets.connections.drain(..).filter_map(|connection| connection.upgrade());
        open.for_each(|socket| Connection(socket).cut());
    }

    fn poll_accept(&self, context: &mut Context<'_>) -> Poll<io::Result<(TcpStream, Connection)>> {
        let mut sockets = lock(&self.0);
        let Some(listening) = &sockets.listening else {
            return Poll::Pending;
        };
        let stream = ready!(listening.poll_accept(context))?.0.into_std()?;
        stream.set_nodelay(true)?;
        let second = Arc::new(stream.try_clone()?);
        sockets.connections.retain(|connection| connection.strong_count() > 0);
        sockets.connections.push(Arc::downgrade(&second));
        Poll::Ready(Ok((TcpStream::from_std(stream)?, Connection(second))))
    }
}

impl axum::serve::Listener for Listener {
    type Io = TcpStream;
    type Addr = Connection;

    async fn accept(&mut self) -> (TcpStream, Connection) {
        loop {
            match poll_fn(|context| self.poll_accept(context)).await {
                Ok(accepted) => return accepted,
                Err(error) => {
                    // Most likely out of file descriptors: let some connections end.
                    tracing::warn!(%error, "the registry cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<Connection> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Connection {
    pub fn cut(&self) {
        // It fails only if the peer has gone already.
        _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Connected<IncomingStream<'_, Listener>> for Connection {
    fn connect_info(stream: IncomingStream<'_, Listener>) -> Self {
        stream.remote_addr().clone()
    }
}
