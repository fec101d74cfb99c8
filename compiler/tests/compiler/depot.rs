//! A small tagged API, shared by the tests of the library.

use dv_compiler::{Error, Pack, Validator, ValidatorBuilder};

use crate::sources::Tree;

pub(crate) const PROTO: &str = r#"
syntax = "proto3";
package depot.v1;

// +k8s:supportsSubresource="/status"
message Depot {
  // +k8s:required
  // +k8s:immutable
  // +k8s:format=k8s-short-name
  string name = 1;
  // +k8s:optional
  // +k8s:maximum=100
  // +k8s:ifEnabled(Small)=+k8s:maximum=10
  int32 bay_count = 2;
  // +k8s:optional
  // +k8s:listType=map
  // +k8s:listMapKey=id
  repeated Dock docks = 3;
  // +k8s:optional
  // +k8s:alpha(since: "0.0")=+k8s:neq="none"
  // +k8s:beta(since: "0.0")=+k8s:maxLength=8
  string owner = 4;
}

message Dock {
  // +k8s:required
  uint32 id = 1;
  // +k8s:optional
  // +k8s:customValidation
  string gate_code = 2;
}
"#;

#[derive(Clone, PartialEq, prost::Message, serde::Serialize)]
pub(crate) struct Depot {
    #[prost(string, tag = "1")]
    pub(crate) name: String,
    #[prost(int32, tag = "2")]
    pub(crate) bay_count: i32,
    #[prost(message, repeated, tag = "3")]
    pub(crate) docks: Vec<Dock>,
    #[prost(string, tag = "4")]
    pub(crate) owner: String,
}

#[derive(Clone, PartialEq, prost::Message, serde::Serialize)]
pub(crate) struct Dock {
    #[prost(uint32, tag = "1")]
    pub(crate) id: u32,
    #[prost(string, tag = "2")]
    pub(crate) gate_code: String,
}

pub(crate) fn valid() -> Depot {
    let docks = (1..=20).map(|id| Dock { id, gate_code: "open".into() }).collect();
    Depot { name: "north".into(), bay_count: 50, docks, owner: "ops".into() }
}

pub(crate) fn pack() -> Pack {
    Tree::new(&[("depot.proto", PROTO)]).pack()
}

/// A builder with all that the API needs. Its custom rule panics on the code `boom`.
pub(crate) fn builder() -> ValidatorBuilder {
    builder_of(PROTO)
}

/// The same for a variant of the API.
pub(crate) fn builder_of(proto: &str) -> ValidatorBuilder {
    Validator::builder(Tree::new(&[("depot.proto", proto)]).pack())
        .option("Small", false)
        .custom_field("Dock", "gate_code", |call| {
            assert!(call.new.as_bytes() != Some(b"boom"), "the rule blew up");
            if call.new.as_bytes() == Some(b"shut") {
                let was = call.old.as_str().unwrap_or("nothing".into());
                call.invalid(format!("{:?} of {} from {was}", call.operation, call.path()));
            }
        })
}

/// The messages of a result's violations.
pub(crate) fn messages(result: Result<(), Error>) -> Vec<String> {
    match result {
        Ok(()) => Vec::new(),
        Err(Error::Invalid(violations)) => violations.iter().map(ToString::to_string).collect(),
        Err(other) => vec![other.to_string()],
    }
}
