//! The components that are part of this library.

macro_rules! built_in {
    ($($name:literal),*) => {
        [$(($name, include_bytes!(concat!("../../../guest-engines/prebuilt/", $name, ".wasm")))),*]
    };
}

/// The components inside this library, by name.
// As a constant, its megabyte would be copied into the binary for each place that names it.
pub static BUILT_IN: [(&str, &[u8]); 3] = built_in!("legacy", "lossless", "extractive");
