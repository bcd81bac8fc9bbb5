//! The child process in which the sandbox compiles an untrusted component. Not for people.

#[derive(clap::Args)]
pub struct Args {
    fingerprint: String,
    time_ms: u64,
    memory_bytes: u64,
}

pub fn run(args: &Args) -> ! {
    creel::sandbox::serve_compile(&args.fingerprint, args.time_ms, args.memory_bytes)
}
