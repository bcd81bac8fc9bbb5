//! Memory that is used again shows nothing of the call before, and sets no limit of its own.

use std::sync::Arc;

use creel::sandbox::wit::{CompletionRequest, ModelError};
use creel::sandbox::{Call, Cause, Host, Limits};
use futures::future::{BoxFuture, join_all};
use tokio::sync::Barrier;

use super::bare::{engine, limit, load, policy, summarize, summarize_with};
use super::wat::{Wat, repeat};

#[tokio::test]
async fn nothing_that_a_call_wrote_is_there_for_the_next() {
    // Each page is checked and then marked, as are the data, a table and a global.
    let pages = repeat(
        1_200,
        "(if (i32.load offset=2000 (i32.shl (local.get $n) (i32.const 12))) (then unreachable))
         (i32.store offset=2000 (i32.shl (local.get $n) (i32.const 12)) (i32.const 1))",
    );
    let body = format!(
        "(if (i32.ne (memory.grow (i32.const 64)) (i32.const 32)) (then unreachable))
         {pages}
         (if (i32.ne (i32.load8_u (i32.const 16)) (i32.const 119)) (then unreachable))
         (i32.store8 (i32.const 16) (i32.const 0))
         (if (i32.eqz (ref.is_null (table.get (i32.const 8999)))) (then unreachable))
         (if (i32.eqz (ref.is_null (table.get (i32.const 0)))) (then unreachable))
         (table.fill (i32.const 0) (ref.func $answer) (i32.const 9000))
         (if (global.get $mark) (then unreachable))
         (global.set $mark (i32.const 1))"
    );
    let wat = Wat {
        inner: "(table 9000 funcref) (elem declare func $answer)
                (global $mark (mut i32) (i32.const 0))",
        body: &body,
        ..Wat::default()
    };
    let guest = load(&wat.bytes(), &Limits::default()).await.unwrap();
    // Other tests share the pool, and a call that finds it full does not count.
    let wanted = guest.pooled_calls() + 4;
    for _ in 0..10_000 {
        let outcome = summarize_with(&guest, policy("", Limits::default())).await;
        outcome.result.unwrap();
        if guest.pooled_calls() == wanted {
            return;
        }
    }
    panic!("the calls did not run in the pool");
}

#[tokio::test]
async fn a_table_may_grow_to_a_raised_limit() {
    let wat = Wat {
        inner: "(table 0 funcref)",
        body: "(if (table.grow (ref.null func) (i32.const 300000)) (then unreachable))",
        ..Wat::default()
    };
    let raised = policy("", limit("tableElements", 300_000));
    summarize(&wat.bytes(), raised).await.result.unwrap();
}

/// A model that answers nobody until everybody has asked.
struct Crowd(Barrier);

impl Host for Crowd {
    fn complete(
        &self,
        _request: CompletionRequest,
    ) -> BoxFuture<'_, Result<Result<String, ModelError>, Cause>> {
        Box::pin(async {
            self.0.wait().await;
            Ok(Ok("Done.".into()))
        })
    }
}

#[tokio::test]
async fn a_hundred_calls_can_be_under_way_at_once() {
    let engine = engine().await;
    let call = Call {
        policy: Arc::new(policy("dispose:complete=1", Limits::default())),
        host: Arc::new(Crowd(Barrier::new(100))),
    };
    for outcome in join_all((0..100).map(|_| engine.dispose(call.clone()))).await {
        outcome.result.unwrap();
        assert!(outcome.usage.host_work > 0);
    }
}
