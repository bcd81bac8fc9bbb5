//! The quota on a guest's folder. wasmtime keeps the guest inside it, and from writing to it.

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{FsError, FsResult};

use super::Cause;
use super::call_state::CallState;

/// The name under which wasmtime links the interface. The test of `folderBytes` fails if it moves.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";
/// The least that opening anything counts for, so that empty files are not free.
const OPENING_BYTES: u64 = 4096;

type Handle = Resource<Descriptor>;
type Opening = (Handle, PathFlags, String, OpenFlags, DescriptorFlags);

/// Replaces the one function through which a guest gets at a file.
pub fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
    linker.instance(INTERFACE)?.func_wrap_async(
        "[method]descriptor.open-at",
        |mut store: StoreContextMut<'_, CallState>, opening: Opening| {
            Box::new(async move {
                Ok((match open(store.data_mut(), opening).await {
                    Ok(handle) => Ok(handle),
                    Err(error) => Err(error.downcast()?),
                },))
            })
        },
    )
}

async fn open(state: &mut CallState, opening: Opening) -> FsResult<Handle> {
    let (folder, path_flags, path, open_flags, flags) = opening;
    state
        .account
        .charge_call(path.len())
        .map_err(FsError::trap)?;
    let borrowed = Resource::new_borrow(folder.rep());
    let found = (state
        .filesystem()
        .stat_at(borrowed, path_flags, path.clone()))
    .await?;
    match found.type_ {
        DescriptorType::RegularFile | DescriptorType::Directory => {}
        // Opening a pipe or a device could hold one of the host's threads for ever.
        _ => return Err(ErrorCode::NotPermitted.into()),
    }
    state.folder_bytes = (state.folder_bytes).saturating_add(found.size.max(OPENING_BYTES));
    let limit = state.account.policy.limits.folder_bytes;
    Cause::within("folderBytes", limit, state.folder_bytes).map_err(FsError::trap)?;
    (state
        .filesystem()
        .open_at(folder, path_flags, path, open_flags, flags))
    .await
}
