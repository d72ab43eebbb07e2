//! Running a program so that nothing of it outlives the run.

use std::io::{self, Read, Seek, Write};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc;
use std::time::Duration;

/// A program that prints more is cut off.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;
/// How often a waiting run asks whether to give up.
const POLL: Duration = Duration::from_millis(20);

/// Runs `command` on `input`. Returns its status with its stdout and stderr together, or none if
/// `give_up` said so first.
pub fn run(mut command: Command, input: &str, give_up: impl Fn() -> bool) -> io::Result<Option<(ExitStatus, String)>> {
    // A file, because a program that doesn't read would block the writing of a pipe.
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let (reader, writer) = io::pipe()?;
    command.stdin(stdin).stdout(writer.try_clone()?).stderr(writer);
    let mut running = Running::start(command)?;

    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(reader.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes).map(|_| bytes))
    });
    let mut output = None;
    while !give_up() {
        match (&output, running.program.try_wait()?) {
            (None, _) => output = receiver.recv_timeout(POLL).ok().transpose()?,
            (Some(bytes), Some(status)) => return Ok(Some((status, String::from_utf8_lossy(bytes).into_owned()))),
            (Some(_), None) => std::thread::sleep(POLL / 50),
        }
    }
    Ok(None)
}

/// A program that ends, with all that it started, when this is dropped or this process dies.
struct Running {
    program: Child,
    #[cfg(unix)]
    _group: Group,
}

impl Running {
    fn start(mut command: Command) -> io::Result<Self> {
        #[cfg(unix)]
        let group = Group::around(&mut command)?;
        Ok(Self {
            program: command.spawn()?,
            #[cfg(unix)]
            _group: group,
        })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Either fails only if the program has ended already.
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}

/// A new process group, whose leader kills it on the end of its input. The system closes that pipe
/// however this process ends, so it works where no signal handler would.
#[cfg(unix)]
struct Group(Child);

#[cfg(unix)]
impl Group {
    fn around(member: &mut Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        use std::process::Stdio;
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read line; kill -s KILL 0"]).process_group(0);
        let leader = leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        member.process_group(leader.id() as i32);
        Ok(Self(leader))
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the leader's input first.
        let _ = self.0.wait();
    }
}
