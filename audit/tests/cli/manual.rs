//! Each command whose output the manual shows prints just that.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::support::{Folder, Run};

#[test]
#[ignore = "needs sh and jq"]
fn the_manual_shows_what_its_commands_print() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let program = Path::new(env!("CARGO_BIN_EXE_dv-audit")).parent().unwrap();
    let search_path = format!("{}:{}", program.display(), env::var("PATH").unwrap());
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut shown = 0;
    for page in docs.chain([root.join("README.md")]) {
        let (text, mut last_yaml) = (fs::read_to_string(&page).unwrap(), "");
        for block in text.split("\n```").skip(1).step_by(2) {
            last_yaml = block.strip_prefix("yaml\n").unwrap_or(last_yaml);
            let Some(session) = block.strip_prefix("console\n$ ") else { continue };
            let (command, expected) = session.split_once('\n').unwrap();
            // A file that is named without a folder is one that the reader was just told to save.
            let is_saved = |word: &&str| word.ends_with(".yaml") && !word.contains('/');
            let saved = command.split(' ').filter(is_saved);
            let folder = saved.fold(Folder::new(), |folder, name| folder.and(name, last_yaml));
            for name in ["corpus", "examples"] {
                std::os::unix::fs::symlink(root.join(name), folder.path(name)).unwrap();
            }
            let mut shell = Command::new("sh");
            shell.args(["-c", command]).current_dir(folder.path("")).env("PATH", &search_path);
            let printed = Run::of(shell.env_remove("CLICOLOR_FORCE")).stdout;
            assert_eq!(printed.trim_end(), expected, "{}: {command}", page.display());
            shown += 1;
        }
    }
    assert!(shown > 10, "only {shown} commands were found");
}
