//! `dv-audit`: parses flags, calls the library and prints.

mod cli;
mod incident;
mod rules;
mod run;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::cli::{Cli, Command};

/// Workers free what other threads have allocated, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const COULD_NOT_RUN: u8 = 2;

fn main() -> ExitCode {
    let status = run(Cli::parse()).unwrap_or_else(|error| {
        if !is_closed_pipe(&error) {
            // Nothing more can be done if standard error is gone too.
            let _ = writeln!(
                io::stderr(),
                "dv-audit: {}",
                dv_compiler::printable(&format!("{error:#}"))
            );
        }
        ExitCode::from(COULD_NOT_RUN)
    });
    // At exit the allocator gives its pages back one by one, a tenth of the time for one manifest.
    #[cfg(unix)]
    if status == ExitCode::SUCCESS && io::stdout().flush().is_ok() {
        // SAFETY: every file has been closed or flushed, and no exit handler has other work.
        #[allow(unsafe_code)]
        unsafe {
            libc::_exit(0)
        }
    }
    status
}

fn run(cli: Cli) -> anyhow::Result<ExitCode> {
    let mut page = Vec::new();
    match cli.command {
        Some(Command::Rules(command)) => return command.run(),
        Some(Command::Ls(command)) => return command.run(),
        Some(Command::Get(command)) => return command.run(),
        None => return run::audit(cli.audit),
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "dv-audit", &mut page);
        }
        Some(Command::Man) => clap_mangen::Man::new(Cli::command()).render(&mut page)?,
    }
    io::stdout().write_all(&page)?;
    Ok(ExitCode::SUCCESS)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
