//! What a long life does to a store: rewinds, and erasing beside other work.

use anyhow::Result;
use creel::{Format, Keyed, Message, Runtime, Session};

use crate::corpus::Corpus;
use crate::table::{Samples, Table};
use crate::{BUDGET, SESSION, Subject, cache, timed};

const EARLIER_TURNS: usize = 1_500;
const TURNS: usize = 300;

/// Runs last, since it erases the subject's session.
pub async fn run(subject: &Subject, table: &mut Table) -> Result<()> {
    let builder = Runtime::builder().home(&subject.home).cache(cache());
    let runtime = builder.build().await?;
    let engine = runtime.engine("lossless").await?;

    // All these sessions end with the same messages.
    for (name, rewinds) in [("none", 0), ("100", 100), ("1,500", 1_500)] {
        let (mut session, mut corpus) = (runtime.session(name, &engine)?, Corpus::new(2));
        for turns_left in (0..EARLIER_TURNS).rev() {
            session.append(turn(&session, &mut corpus)?)?;
            if turns_left < rewinds {
                let length = session.log().len();
                session.append([Message::user(Format::OpenClaw, "Never mind.", None)])?;
                session.rewind(length)?;
            }
        }
        let mut samples = Samples::default();
        for _ in 0..TURNS {
            let messages = turn(&session, &mut corpus)?;
            timed!(samples, {
                session.append(messages)?;
                session.assemble(BUDGET).await?
            });
        }
        session.close().await?;
        let row = format!("library: append and assemble after rewinds: {name}");
        table.put(&row, samples.median());
        // One turn in eight has a new request, for which the engine searches the log.
        table.put(&format!("{row}, p95"), samples.percentile(95));
    }

    let (mut small, mut corpus) = (runtime.session("small", &engine)?, Corpus::new(3));
    while small.log().len() < 1_000 {
        small.append(turn(&small, &mut corpus)?)?;
    }
    let mut beside = runtime.session("beside", &engine)?;
    for (name, row) in [("small", "a session of 1k"), (SESSION, "the session")] {
        let (mut forget, mut append) = (Samples::default(), Samples::default());
        let mut command = subject.creel();
        command
            .args(["forget", name])
            .stdout(std::process::Stdio::null());
        timed!(forget, {
            let mut child = command.spawn()?;
            let status = loop {
                timed!(
                    append,
                    beside.append([Message::user(Format::OpenClaw, "Hello.", None)])?
                );
                std::thread::sleep(std::time::Duration::from_millis(10));
                if let Some(status) = child.try_wait()? {
                    break status;
                }
            };
            anyhow::ensure!(status.success(), "creel failed");
        });
        table.put(&format!("CLI: forget {row}"), forget.median());
        let row = format!("library: longest append while forgetting {row}");
        table.put(&row, append.percentile(100));
    }
    Ok(())
}

/// The next turn with keys, as the OpenClaw plugin's messages have.
fn turn(session: &Session, corpus: &mut Corpus) -> Result<Vec<Keyed>> {
    let keyed = |(seq, message): (u32, serde_json::Value)| {
        let message = Message::new(Format::OpenClaw, message.to_string())?;
        let key = Some(format!("entry-{seq}"));
        Ok(Keyed { message, key })
    };
    (session.log().len()..)
        .zip(corpus.turn())
        .map(keyed)
        .collect()
}
