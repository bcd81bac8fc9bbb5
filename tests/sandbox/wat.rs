//! Providers written in WebAssembly text, for faults that Rust cannot express.

/// The parts that a test adds to a provider whose `summarize` otherwise answers with no text.
#[derive(Default)]
pub struct Wat<'a> {
    /// Component fields. They may use `$memory` and `$realloc`.
    pub outer: &'a str,
    /// Core functions for the main module, as `(export "name" (func ...))`.
    pub gives: &'a str,
    /// Fields of the main module, which imports what `gives` gives from `"test"`.
    pub inner: &'a str,
    /// The body of `summarize`, which has the local `$n` and may call `$answer`.
    pub body: &'a str,
}

impl Wat<'_> {
    pub fn text(&self) -> String {
        let Self {
            outer,
            gives,
            inner,
            body,
        } = self;
        format!(
            r#"(component
  (core module $libc
    (memory (export "memory") 32)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 4096)))
  (core instance $libc (instantiate $libc))
  (alias core export $libc "memory" (core memory $memory))
  (alias core export $libc "realloc" (core func $realloc))
  {outer}
  (core module $main
    (import "libc" "memory" (memory 1))
    {inner}
    (data (i32.const 16) "wat")
    (data (i32.const 32) "\10\00\00\00\03\00\00\00\10\00\00\00\03\00\00\00\10\00\00\00\03")
    (func $answer (param $text i32) (param $length i32)
      (i32.store (i32.const 132) (local.get $text))
      (i32.store (i32.const 136) (local.get $length)))
    (func (export "info") (result i32) (i32.const 32))
    (func (export "summarize") (param i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32 i32)
      (result i32) (local $n i32)
      {body}
      (i32.const 128)))
  (core instance $main (instantiate $main
    (with "libc" (instance $libc)) (with "test" (instance {gives}))))

  (type $grant (enum "complete" "system-prompt" "tools" "replace-text"))
  (type $info (record (field "id" string) (field "name" string) (field "version" string)
    (field "grants" (list $grant))))
  (type $voice (enum "user" "assistant" "thinking" "call" "output" "failure" "context" "summary"))
  (type $passage (record (field "seq" (option u32)) (field "voice" $voice) (field "text" string)))
  (type $policy (variant (case "strict") (case "off") (case "custom" string)))
  (type $request (record (field "source" (list $passage)) (field "previous" (option string))
    (field "instructions" (option string)) (field "identifiers" $policy)
    (field "target-tokens" u32)))
  (func $info (result $info) (canon lift (core func $main "info") (memory $memory)))
  (func $summarize (param "request" $request) (result (result string (error string)))
    (canon lift (core func $main "summarize") (memory $memory) (realloc $realloc)))
  (instance $hooks
    (export "grant" (type $grant)) (export "provider-info" (type $info))
    (export "voice" (type $voice)) (export "passage" (type $passage))
    (export "identifier-policy" (type $policy)) (export "summarize-request" (type $request))
    (export "info" (func $info)) (export "summarize" (func $summarize)))
  (export "creel:engine/provider@0.1.0" (instance $hooks)))"#
        )
    }

    pub fn bytes(&self) -> Vec<u8> {
        binary(&self.text())
    }
}

pub fn binary(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap_or_else(|error| panic!("{error}"))
}

/// Instructions that do something a number of times.
pub fn repeat(times: u32, instructions: &str) -> String {
    format!(
        "(loop $again {instructions}
           (local.set $n (i32.add (local.get $n) (i32.const 1)))
           (br_if $again (i32.lt_u (local.get $n) (i32.const {times}))))"
    )
}
