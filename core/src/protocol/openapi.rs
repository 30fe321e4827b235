use schemars::SchemaGenerator;
use schemars::generate::{Contract, SchemaSettings};
use serde_json::{Map, Value, json};

use super::{Operation, ROUTES, Returns, Route, ZIP_MEDIA_TYPE};
use crate::error::ErrorReply;

/// The OpenAPI 3.1 document of the API under `base_path`.
pub fn openapi(base_path: &str) -> Value {
    let generator = |contract| {
        let mut settings = SchemaSettings::draft2020_12();
        settings.definitions_path = "/components/schemas".into();
        settings.contract = contract;
        settings.into_generator()
    };
    let (mut requests, mut replies) = (generator(Contract::Deserialize), generator(Contract::Serialize));

    let mut paths = Map::new();
    for route in ROUTES {
        if let Value::Object(methods) = paths.entry(route.path).or_insert_with(|| json!({})) {
            methods.insert(route.method.to_lowercase(), operation(route, &mut requests, &mut replies));
        }
    }
    let mut schemas = requests.take_definitions(true);
    schemas.extend(replies.take_definitions(true));
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Viby Edge", "version": env!("CARGO_PKG_VERSION") },
        "servers": [{ "url": if base_path.is_empty() { "/" } else { base_path } }],
        "security": [{ "bearer": [] }],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": { "bearer": { "type": "http", "scheme": "bearer", "bearerFormat": "JWT" } },
        },
    })
}

fn operation(route: &Route, requests: &mut SchemaGenerator, replies: &mut SchemaGenerator) -> Value {
    let success = match route.returns {
        Returns::Json(shape) => json!({ "application/json": { "schema": shape(replies) } }),
        Returns::Events(shape) => json!({ "text/event-stream": { "x-event-data": shape(replies) } }),
        Returns::Bytes(media_type) => json!({ media_type: {} }),
    };
    let failure = json!({ "application/json": { "schema": replies.subschema_for::<ErrorReply>() } });
    let responses = json!({
        route.status.to_string(): { "description": "Success", "content": success },
        "default": { "description": "Failure", "content": failure },
    });

    let mut operation = Map::new();
    operation.insert("operationId".into(), json!(route.operation));
    operation.insert("summary".into(), route.summary.trim().into());
    operation.insert("parameters".into(), parameters(route, requests).into());
    operation.insert("responses".into(), responses);
    if let Some(shape) = route.body {
        let json = json!({ "schema": shape(requests) });
        let content = match route.operation {
            Operation::ImportChat => json!({ "application/json": json, ZIP_MEDIA_TYPE: {} }),
            _ => json!({ "application/json": json }),
        };
        operation.insert("requestBody".into(), json!({ "content": content }));
    }
    if matches!(route.operation, Operation::Health | Operation::OpenApi) {
        operation.insert("security".into(), json!([]));
    }
    operation.into()
}

fn parameters(route: &Route, requests: &mut SchemaGenerator) -> Vec<Value> {
    let ids = route.patterns().filter_map(|pattern| pattern.strip_prefix('{')?.strip_suffix('}'));
    let id = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string", "format": "uuid" } });
    let mut parameters: Vec<Value> = ids.map(id).collect();

    if let Some(query) = route.query.map(|shape| shape(requests)) {
        let required = query.get("required").and_then(Value::as_array);
        for (name, schema) in query.get("properties").and_then(Value::as_object).into_iter().flatten() {
            let required = required.is_some_and(|required| required.iter().any(|field| field == name));
            parameters.push(json!({ "name": name, "in": "query", "required": required, "schema": schema }));
        }
    }

    let mut header = |name: &str, description: &str| {
        parameters.push(json!({ "name": name, "in": "header", "description": description, "schema": { "type": "string" } }));
    };
    if route.method == "POST" {
        header("Idempotency-Key", "A repeat of this request with the same key gets the first result.");
    }
    match route.operation {
        Operation::StreamEvents | Operation::StreamFeed => {
            header("Last-Event-ID", "The cursor of the last event that the client has.")
        }
        Operation::GetVersion
        | Operation::ApplyChanges
        | Operation::CommitChanges
        | Operation::RestoreVersion
        | Operation::ForkVersion => {
            header(
                "Prefer",
                "`return=minimal` leaves `content` out of entries. `entries=none` leaves `entries` empty.",
            );
        }
        _ => {}
    }
    parameters
}
