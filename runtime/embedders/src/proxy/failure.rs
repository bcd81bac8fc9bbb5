//! Why creel could not plan a request.

use axum::http::StatusCode;
use creel::StoreError;
use creel::message::MessageError;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error(transparent)]
    Runtime(#[from] creel::Error),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error("another process changed its session")]
    Moved,
    #[error("the upstream refused the planned request with {0}")]
    Refused(StatusCode),
}

impl Failure {
    /// Whether it came only from another writer's getting to a session first.
    pub fn is_conflict(&self) -> bool {
        matches!(
            self,
            Self::Moved
                | Self::Store(StoreError::Conflict)
                | Self::Runtime(creel::Error::Store(StoreError::Conflict))
        )
    }
}
