//! HTTP and files through WASI's own interfaces, as a language's runtime would use them.

use creel_sdk::Result;
use creel_sdk::http::{Request, Response};
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{Descriptor, DescriptorFlags, OpenFlags, PathFlags};
use wasip2::http::outgoing_handler::handle;
use wasip2::http::types::{Fields, Method, OutgoingBody, OutgoingRequest, Scheme};
use wasip2::io::streams::InputStream;

pub fn fetch(request: &Request) -> Result<Response> {
    let (scheme, rest) = request.url.split_once("://").ok_or("no scheme")?;
    let (authority, path) = rest.split_at(rest.find('/').ok_or("no path")?);
    let headers = Fields::new();
    for (name, value) in &request.headers {
        // WASI itself refuses some names, such as `host`.
        headers.append(name, value.as_bytes()).ok();
    }
    let outgoing = OutgoingRequest::new(headers);
    let scheme = match scheme {
        "http" => Scheme::Http,
        _ => Scheme::Https,
    };
    (outgoing.set_method(&Method::Other(request.method.clone())))
        .and(outgoing.set_scheme(Some(&scheme)))
        .and(outgoing.set_authority(Some(authority)))
        .and(outgoing.set_path_with_query(Some(path)))
        .map_err(|()| "WASI refused the request")?;
    let body = outgoing.body().unwrap();
    let pending = handle(outgoing, None).map_err(described)?;
    let stream = body.write().unwrap();
    // If the host stops reading, the answer says why.
    (request
        .body
        .chunks(4096)
        .try_for_each(|it| stream.blocking_write_and_flush(it)))
    .ok();
    drop(stream);
    OutgoingBody::finish(body, None).ok();

    pending.subscribe().block();
    let response = pending.get().unwrap().unwrap().map_err(described)?;
    let headers = response.headers().entries().into_iter();
    let body = response.consume().unwrap();
    let bytes = drain(&body.stream().unwrap());
    Ok(Response {
        status: response.status(),
        headers: (headers.map(|(name, value)| (name, String::from_utf8(value).unwrap()))).collect(),
        body: bytes,
    })
}

pub fn read(path: &str) -> Result<String> {
    let file = open(path, OpenFlags::empty(), DescriptorFlags::READ)?;
    let stream = file.read_via_stream(0).map_err(described)?;
    Ok(String::from_utf8(drain(&stream))?)
}

pub fn create(path: &str) -> Result<String> {
    let flags = OpenFlags::CREATE | OpenFlags::TRUNCATE;
    open(path, flags, DescriptorFlags::WRITE).map(|_| "created".into())
}

pub fn delete(path: &str) -> Result<String> {
    folder()?.unlink_file_at(path).map_err(described)?;
    Ok("deleted".into())
}

fn open(path: &str, how: OpenFlags, access: DescriptorFlags) -> Result<Descriptor> {
    let file = folder()?.open_at(PathFlags::SYMLINK_FOLLOW, path, how, access);
    Ok(file.map_err(described)?)
}

fn folder() -> Result<Descriptor> {
    let found = get_directories().into_iter().find(|it| it.1 == "/folder");
    Ok(found.ok_or("there is no folder")?.0)
}

fn drain(stream: &InputStream) -> Vec<u8> {
    let chunks = std::iter::from_fn(|| stream.blocking_read(1 << 16).ok());
    chunks.flatten().collect()
}

fn described(error: impl std::fmt::Debug) -> String {
    format!("{error:?}")
}
