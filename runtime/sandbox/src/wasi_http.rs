//! `wasi:http`, over the checks that every request passes.
//!
//! Bodies are held whole in both directions, so that they can be counted and cleared of keys.

use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use wasmtime_wasi_http::{Error, RequestOptions, Result, WasiBody, WasiHttpCtx, WasiHttpHooks};

use super::account::CallAccount;
use super::wit::{HttpRequest, HttpResponse};

/// The most that one set of headers may take in memory. A guest may hold one for each handle.
const HEADER_BYTES: usize = 32 << 10;

type Pending<T> = Box<dyn Future<Output = Result<T>> + Send>;

pub fn context() -> WasiHttpCtx {
    let mut context = WasiHttpCtx::new();
    context.set_field_size_limit(HEADER_BYTES);
    context
}

pub struct Sender(pub Arc<CallAccount>);

impl WasiHttpHooks for Sender {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _response_read: Pending<()>,
    ) -> Pending<(Response<WasiBody>, Pending<()>)> {
        let account = self.0.clone();
        let patience = options.and_then(|options| options.first_byte_timeout);
        Box::new(async move {
            let exchange = account.exchange(read(&account, request));
            let answer = match patience {
                Some(patience) => (tokio::time::timeout(patience, exchange).await)
                    .map_err(|_| Error::HttpResponseTimeout)?,
                None => exchange.await,
            };
            let response = answer.and_then(write);
            let response = response.map_err(|why| Error::InternalError(Some(why)))?;
            Ok((response, Box::new(async { Ok(()) }) as Pending<()>))
        })
    }
}

async fn read(account: &CallAccount, request: Request<WasiBody>) -> Result<HttpRequest, String> {
    let (head, mut frames) = request.into_parts();
    let mut body = Vec::new();
    while let Some(frame) = frames.frame().await {
        if let Some(data) = frame.map_err(|error| error.to_string())?.data_ref() {
            account.charge_traffic(data.len())?;
            body.extend_from_slice(data);
        }
    }
    let headers = head.headers.iter().map(|(name, value)| {
        let value = String::from_utf8_lossy(value.as_bytes());
        (name.to_string(), value.into_owned())
    });
    Ok(HttpRequest {
        method: head.method.to_string(),
        url: head.uri.to_string(),
        headers: headers.collect(),
        body,
    })
}

fn write(answer: HttpResponse) -> Result<Response<WasiBody>, String> {
    let mut response = Response::builder().status(answer.status);
    for (name, value) in answer.headers {
        response = response.header(name, value);
    }
    let body = Full::new(Bytes::from(answer.body)).map_err(Error::from);
    (response.body(body.boxed_unsync())).map_err(|error| error.to_string())
}
