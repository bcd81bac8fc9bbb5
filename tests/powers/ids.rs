//! The ids of a session and of its agent.

use std::collections::HashSet;

use creel::SpawnMode;
use serde_json::json;

use super::{Setup, run};
use crate::support::library::openclaw;
use crate::support::messages::conversation;

#[tokio::test]
async fn a_sessions_id_outlasts_a_restart_and_a_rewind_but_not_a_reset() {
    let setup = Setup::new(json!({}));
    let id = setup.run("session").await.unwrap();
    assert!(id.len() == 32 && id.chars().all(|c| c.is_ascii_hexdigit()));

    let mut session = setup.session().await;
    session.append(openclaw(&conversation(2))).unwrap();
    session.rewind(5).unwrap();
    assert_eq!(run(&mut session, "session").await.unwrap(), id);
    let mut child = session.spawn("child", SpawnMode::Fork).await.unwrap();
    assert_ne!(run(&mut child, "session").await.unwrap(), id);
    session.reset().unwrap();
    assert_ne!(run(&mut session, "session").await.unwrap(), id);
}

#[tokio::test]
async fn the_sessions_of_one_agent_share_its_id() {
    let setup = Setup::new(json!({}));
    let runtime = setup.builder().build().await.unwrap();
    let agent = async |name| run(&mut setup.session_on(&runtime, name).await, "agent").await;
    let work = agent("agent:work:main").await.unwrap();
    assert_eq!(agent("agent:work:telegram:direct:7").await.unwrap(), work);
    let main = agent("agent:main:main").await.unwrap();
    assert_ne!(main, work);
    assert_eq!(agent("chat").await.unwrap(), main);
    let in_profile = agent("agent:main:main@0123abcd").await.unwrap();
    assert_eq!(agent("agent:main:cron@0123abcd").await.unwrap(), in_profile);
    assert_ne!(agent("agent:main:main@4567abcd").await.unwrap(), in_profile);
}

#[tokio::test]
async fn no_other_engine_and_no_other_store_has_the_same_ids() {
    let mut setup = Setup::new(json!({}));
    let mut ids = vec![setup.run("session; agent").await.unwrap()];
    let elsewhere = setup.builder().home(setup.home.path("elsewhere"));
    let mut session = (setup.session_on(&elsewhere.build().await.unwrap(), "chat")).await;
    ids.push(run(&mut session, "session; agent").await.unwrap());
    setup.path = (setup.home.write("twin.wasm", super::ENGINE).display()).to_string();
    ids.push(setup.run("session; agent").await.unwrap());
    let distinct: HashSet<_> = ids.iter().flat_map(|pair| pair.lines()).collect();
    assert_eq!(distinct.len(), 6);
}
