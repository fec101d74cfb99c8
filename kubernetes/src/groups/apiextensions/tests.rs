//! The layout that the store holds, which no request can carry and so no recorded case has.

use bumpalo::Bump;
use dv_engine::Input;
use serde_json::{Value, json};

use crate::{Request, Server};

/// A definition as a server writes it when all versions share their schema and subresources.
fn stored() -> Value {
    let names =
        json!({"plural": "depots", "singular": "depot", "kind": "Depot", "listKind": "DepotList"});
    json!({
        "kind": "CustomResourceDefinition",
        "apiVersion": "apiextensions.k8s.io/v1beta1",
        "metadata": {"name": "depots.example.com", "generation": 1},
        "spec": {
            "group": "example.com",
            "version": "v1",
            "names": names,
            "scope": "Namespaced",
            "validation": {"openAPIV3Schema": {"type": "object", "properties": {"spec": {
                "type": "object",
                "properties": {"bays": {"type": "integer", "minimum": 1, "default": 2}}
            }}}},
            "subresources": {"status": {}},
            "versions": [
                {"name": "v1", "served": true, "storage": true},
                {"name": "v2", "served": true, "storage": false}
            ],
            "additionalPrinterColumns": [{"name": "Bays", "type": "integer", "JSONPath": ".spec.bays"}],
            "selectableFields": [{"jsonPath": ".spec.bays"}],
            "conversion": {"strategy": "None"},
            "preserveUnknownFields": false
        },
        "status": {
            "conditions": [{"type": "Established", "status": "True"}],
            "acceptedNames": names,
            "storedVersions": ["v1"]
        }
    })
}

/// The paths of the faults. An update has the definition as its own old one.
fn faults(request: Request, definition: &Value) -> Vec<String> {
    let (server, arena) = (Server::release("1.37").unwrap(), Bump::new());
    let endpoint = server.endpoint("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition");
    let json = definition.to_string();
    let input = Input::Json(json.as_bytes());
    let (endpoint, old) = (endpoint.unwrap(), request.is_update().then_some(input));
    let judgement = endpoint.plan(request).unwrap().judge(&arena, input, old).unwrap().judgement();
    assert_eq!(judgement.unchecked, [""; 0]);
    judgement.objections.into_iter().map(|it| it.violation.field).collect()
}

#[test]
fn a_stored_definition_can_be_restored_and_updated() {
    assert_eq!(faults(Request::Stored, &stored()), [""; 0]);
    assert_eq!(faults(Request::Update, &stored()), [""; 0]);
}

#[test]
fn faults_in_shared_parts_are_named_where_they_are_stored() {
    let mut definition = stored();
    let spec = &mut definition["spec"];
    spec["additionalPrinterColumns"][0]["JSONPath"] = json!("spec.bays");
    spec["validation"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["bays"]["default"] =
        json!(0);
    spec["selectableFields"][0]["jsonPath"] = json!(".spec");
    spec["conversion"] = json!({"strategy": "Webhook"});
    let expected = [
        "spec.additionalPrinterColumns[0].JSONPath",
        "spec.validation.openAPIV3Schema.properties[spec].properties[bays].default",
        "spec.selectableFields[0].jsonPath",
        "spec.conversion.webhookClientConfig",
    ];
    assert_eq!(faults(Request::Stored, &definition), expected);
}

#[test]
fn a_definition_from_before_structural_schemas_can_be_updated_but_not_created() {
    let mut definition = stored();
    definition["spec"] = json!({
        "group": "example.com",
        "version": "v1",
        "names": {"plural": "depots", "kind": "Depot"},
        "validation": {"openAPIV3Schema": {"properties": {"spec": {"type": "object"}}}}
    });
    assert_eq!(faults(Request::Update, &definition), [""; 0]);
    let expected = ["spec.preserveUnknownFields", "spec.validation.openAPIV3Schema.type"];
    assert_eq!(faults(Request::Stored, &definition), expected);
}

#[test]
fn deep_expressions_do_not_exhaust_the_stack() {
    let rule = |rule: String| {
        let mut definition = stored();
        definition["spec"]["validation"]["openAPIV3Schema"]["x-kubernetes-validations"] =
            json!([{"rule": rule}]);
        faults(Request::Stored, &definition)
    };
    let nested = |depth| format!("{}true{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(rule(nested(100)), [""; 0]);
    assert_eq!(rule(nested(200)), [""; 0]);
    assert_eq!(rule("true || ".repeat(10_000) + "true"), [""; 0]);
    let malformed = ["spec.validation.openAPIV3Schema.x-kubernetes-validations[0].rule"];
    assert_eq!(rule("[{".repeat(50)), malformed);
}
