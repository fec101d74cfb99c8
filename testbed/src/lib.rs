//! A real etcd and kube-apiserver on loopback, for tests.
//!
//! `etcd`, `etcdctl`, `kube-apiserver`, `kubectl` and `openssl` must be on `PATH`. Whatever goes
//! wrong panics, with the server's log.

#[cfg(unix)]
mod restore;

use std::fs::{self, File};
use std::io::Write;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

const CURRENT_ETCD: &str = "v3.7.0";
const ETCD_MODULE: &str = "go.etcd.io/etcd/server/v3";
const TOKEN: &str = "testbed";
const PATIENCE: Duration = Duration::from_secs(180);

/// A control plane without nodes or controllers. Dropping it stops the servers and deletes their data.
pub struct Cluster {
    // Fields drop in this order.
    apiserver: Server,
    _etcd: Server,
    etcd_url: String,
    api_port: u16,
    folder: TempDir,
}

impl Cluster {
    /// Starts the `etcd` on `PATH` and an API server, and waits until that is ready.
    pub fn start() -> Self {
        Self::start_with(Path::new("etcd"), &[])
    }

    /// As [`start`](Self::start), with a given etcd and more flags for the API server.
    pub fn start_with(etcd: &Path, apiserver_flags: &[&str]) -> Self {
        Self::start_programs(etcd, Path::new("kube-apiserver"), apiserver_flags)
    }

    /// As [`start_with`](Self::start_with), with a given API server too.
    pub fn start_programs(etcd: &Path, apiserver: &Path, apiserver_flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let at = folder.path();
        let [client_port, peer_port, api_port] = free_ports();
        let [etcd_url, peer_url] =
            [client_port, peer_port].map(|port| format!("http://127.0.0.1:{port}"));
        let mut command = Command::new(etcd);
        command.args([
            "--name=only",
            "--data-dir=etcd",
            &format!("--initial-cluster=only={peer_url}"),
        ]);
        command.args(["--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
        command.args(["--listen-peer-urls", &peer_url, "--initial-advertise-peer-urls", &peer_url]);
        let mut etcd = Server::spawn(command, at, "etcd.log");
        etcd.wait_until(etcdctl(&etcd_url).args(["endpoint", "health"]));

        fs::write(at.join("tokens.csv"), format!("{TOKEN},admin,admin,system:masters\n")).unwrap();
        succeed(
            Command::new("openssl").current_dir(at).args([
                "genrsa",
                "-out",
                "accounts.key",
                "2048",
            ]),
            b"",
        );
        let command = apiserver_command(apiserver, &etcd_url, api_port, apiserver_flags);
        let apiserver = Server::spawn(command, at, "apiserver.log");
        let mut cluster = Self { apiserver, _etcd: etcd, etcd_url, api_port, folder };
        cluster.wait_until_ready();
        cluster
    }

    /// Stops the API server, and starts another on the same store and port, as an upgrade does.
    pub fn replace_apiserver(&mut self, program: &Path, flags: &[&str]) {
        self.apiserver.stop();
        let command = apiserver_command(program, &self.etcd_url, self.api_port, flags);
        self.apiserver = Server::spawn(command, self.folder(), "apiserver.log");
        self.wait_until_ready();
    }

    fn wait_until_ready(&mut self) {
        for path in ["/readyz", "/api/v1/namespaces/default"] {
            let mut probe = self.kubectl_command(&["get", "--raw", path]);
            self.apiserver.wait_until(&mut probe);
        }
    }

    /// A folder for the test's own files, deleted with the cluster.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What a client of its own needs: etcd's URL, the API server's URL, the path of the server's
    /// certificate, and an administrator's token.
    pub fn access(&self) -> [String; 4] {
        let certificate = self.folder().join("certs/apiserver.crt").display().to_string();
        [self.etcd_url.clone(), self.api_url(), certificate, TOKEN.into()]
    }

    /// What the API server has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.apiserver.log).unwrap_or_default()
    }

    fn api_url(&self) -> String {
        format!("https://127.0.0.1:{}", self.api_port)
    }

    /// The running member's own database.
    pub fn member_database(&self) -> PathBuf {
        self.folder().join("etcd/member/snap/db")
    }

    /// Runs kubectl as an administrator with `input` on standard input, and returns its output.
    pub fn kubectl(&self, args: &[&str], input: &str) -> String {
        succeed(&mut self.kubectl_command(args), input.as_bytes())
    }

    /// As [`kubectl`](Self::kubectl), for a request that the server may refuse.
    pub fn try_kubectl(&self, args: &[&str], input: &str) -> Output {
        run(&mut self.kubectl_command(args), input.as_bytes())
    }

    /// Runs etcdctl with `input` on standard input, and returns its output.
    pub fn etcdctl(&self, args: &[&str], input: &[u8]) -> String {
        succeed(etcdctl(&self.etcd_url).current_dir(self.folder()).args(args), input)
    }

    fn kubectl_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new("kubectl");
        // Never the developer's own cluster.
        command.current_dir(self.folder()).env("KUBECONFIG", self.folder().join("no-kubeconfig"));
        command.arg(format!("--server={}", self.api_url()));
        command.args([
            "--token",
            TOKEN,
            "--certificate-authority=certs/apiserver.crt",
            "--cache-dir=cache",
        ]);
        command.args(args);
        command
    }
}

/// A current etcd, built from its Go module under `cache` on first use. Needs `go`.
pub fn current_etcd(cache: &Path) -> PathBuf {
    let folder = cache.join(format!("etcd-{CURRENT_ETCD}"));
    let binary = folder.join("etcd");
    if !binary.exists() {
        fs::create_dir_all(&folder).unwrap();
        // `go install` refuses the module for its `replace` lines, which a dependent ignores.
        fs::write(folder.join("go.mod"), "module testbed\n").unwrap();
        let go = |args: &[&str]| succeed(Command::new("go").current_dir(&folder).args(args), b"");
        go(&["get", &format!("{ETCD_MODULE}@{CURRENT_ETCD}")]);
        go(&["build", "-ldflags=-s -w", "-o", "etcd", ETCD_MODULE]);
    }
    binary
}

struct Server {
    process: Child,
    log: PathBuf,
}

impl Server {
    fn spawn(mut command: Command, folder: &Path, log: &str) -> Self {
        let log = folder.join(log);
        let file = File::create(&log).unwrap();
        command
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file);
        Self { process: spawn(&mut command), log }
    }

    fn wait_until(&mut self, probe: &mut Command) {
        let started = Instant::now();
        while let Output { status, stderr, .. } = run(probe, b"")
            && !status.success()
        {
            let has_exited = self.process.try_wait().unwrap().is_some();
            let log = || fs::read_to_string(&self.log).unwrap_or_default();
            assert!(
                !has_exited && started.elapsed() < PATIENCE,
                "a server did not start:\n{}\n{probe:?}: {}",
                log(),
                String::from_utf8_lossy(&stderr)
            );
            std::thread::sleep(Duration::from_millis(300));
        }
    }

    fn stop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stop();
    }
}

fn apiserver_command(program: &Path, etcd_url: &str, api_port: u16, flags: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args([format!("--etcd-servers={etcd_url}"), format!("--secure-port={api_port}")]);
    command.args([
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--cert-dir=certs",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--service-account-issuer=https://127.0.0.1",
        "--service-account-key-file=accounts.key",
        "--service-account-signing-key-file=accounts.key",
        // No controller runs that would create the accounts it asks for.
        "--disable-admission-plugins=ServiceAccount",
    ]);
    command.args(flags);
    command
}

fn etcdctl(url: &str) -> Command {
    let mut command = Command::new("etcdctl");
    command.args(["--endpoints", url]);
    command
}

/// All are bound at once, so that they differ.
fn free_ports<const N: usize>() -> [u16; N] {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

fn spawn(command: &mut Command) -> Child {
    command
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()))
}

fn run(command: &mut Command, input: &[u8]) -> Output {
    let mut child =
        spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A command that fails early closes its input, and its status tells more than that would.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

fn succeed(command: &mut Command, input: &[u8]) -> String {
    let output = run(command, input);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
