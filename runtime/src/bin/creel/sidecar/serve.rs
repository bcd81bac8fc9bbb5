//! `creel serve`: the runtime over JSON-RPC on standard input and output.

use std::io::{self, BufReader};

use crate::{Globals, Verdict};

/// What a pipe holds.
const READ_BYTES: usize = 64 << 10;

/// Serve JSON-RPC 2.0 on standard input and output, one message to a line
#[derive(clap::Args)]
#[command(after_help = r#"Example:
  echo '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"engine":"lossless"}}' | creel serve"#)]
pub struct Args {}

pub async fn run(globals: &Globals) -> anyhow::Result<Verdict> {
    creel::tokens::preload();
    let input = BufReader::with_capacity(READ_BYTES, io::stdin());
    creel_embedders::serve::serve(globals.builder()?, input, io::stdout()).await?;
    Ok(Verdict::Fine)
}
