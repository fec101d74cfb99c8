//! Runs the examples as their users would: as programs, called by real clients on loopback.

mod depots;
mod webhook;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

/// An example that listens on a free port until it is dropped.
struct Running {
    process: Child,
    address: String,
}

impl Running {
    fn start(program: &str, configure: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let mut command = Command::new(program);
        let process = configure(command.arg("127.0.0.1:0")).stdout(Stdio::piped()).spawn().unwrap();
        let (mut running, mut line) = (Self { process, address: String::new() }, String::new());
        BufReader::new(running.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        running.address = line.trim().strip_prefix("listening on ").unwrap().to_owned();
        running
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
