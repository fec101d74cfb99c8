//! Audits stored Kubernetes objects.

fn main() {}
