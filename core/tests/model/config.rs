use serde_json::{Value, json};
use viby_core::model::{Model, ModelConfigError, ModelOptions};

use crate::support::*;

fn new(options: Value, vars: &[(&str, &str)]) -> Result<Model, ModelConfigError> {
    let var = |name: &str| vars.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
    Model::new(serde_json::from_value(options).unwrap(), &var)
}

fn url(model: &Model) -> String {
    model.request(&prompt(&[])).url
}

fn header(model: &Model, name: &str) -> Option<String> {
    model.request(&prompt(&[])).headers.into_iter().find(|(key, _)| key == name).map(|(_, value)| value)
}

#[test]
fn each_vendor_has_its_own_address_and_credential() {
    assert_eq!(url(&anthropic()), "https://api.anthropic.com/v1/messages");
    assert_eq!(header(&anthropic(), "x-api-key").unwrap(), KEY);
    assert_eq!(header(&anthropic(), "anthropic-version").unwrap(), "2023-06-01");
    assert_eq!(url(&openai()), "https://api.openai.com/v1/responses");
    assert_eq!(header(&openai(), "authorization").unwrap(), format!("Bearer {KEY}"));
}

#[test]
fn options_outrank_variables() {
    let vars = [("OPENAI_API_KEY", "from-env\n"), ("OPENAI_BASE_URL", "http://env.test/v1")];
    let model = new(json!({ "id": "openai-compatible/meta/llama:8b" }), &vars).unwrap();
    assert_eq!((model.provider(), model.id()), ("openai-compatible", "meta/llama:8b"));
    assert_eq!(url(&model), "http://env.test/v1/chat/completions");
    assert_eq!(header(&model, "authorization").unwrap(), "Bearer from-env");

    let model = new(json!({ "id": "openai/m", "apiKey": "", "baseUrl": "http://own.test" }), &vars).unwrap();
    assert_eq!((&*url(&model), header(&model, "authorization")), ("http://own.test/responses", None));
}

#[test]
fn openais_key_is_not_sent_to_a_compatible_server_with_its_own_address() {
    let options = json!({ "id": "openai-compatible/m", "baseUrl": "http://own.test" });
    assert_eq!(header(&new(options, &[("OPENAI_API_KEY", "from-env")]).unwrap(), "authorization"), None);
}

#[test]
fn a_base_url_may_be_written_in_several_ways() {
    for (id, base_url, expected) in [
        ("anthropic/m", "https://a.test/", "https://a.test/v1/messages"),
        ("anthropic/m", "https://a.test/v1", "https://a.test/v1/messages"),
        ("openai/m", "https://a.test/v1/?api-version=1", "https://a.test/v1/responses?api-version=1"),
        ("openai-compatible/m", "https://a.test/v1/chat/completions", "https://a.test/v1/chat/completions"),
    ] {
        assert_eq!(url(&configured(json!({ "id": id, "baseUrl": base_url }))), expected);
    }
}

#[test]
fn a_mistake_says_what_to_set_and_shows_no_secret() {
    for (options, advice) in [
        (json!({ "id": "gpt-5" }), "openai/<id>"),
        (json!({ "id": "google/gemini" }), "openai-compatible/<id>"),
        (json!({ "id": "openai/" }), "openai/<id>"),
        (json!({ "id": "anthropic/m" }), "Set ANTHROPIC_API_KEY"),
        (json!({ "id": "openai/m" }), "Set OPENAI_API_KEY"),
        (json!({ "id": "openai-compatible/m" }), "Set OPENAI_BASE_URL"),
        (json!({ "id": "openai-compatible/m", "baseUrl": "localhost:11434" }), "http(s) URL"),
        (json!({ "id": "openai-compatible/m", "baseUrl": "https://me:hunter2@a.test" }), "no user name"),
        (json!({ "id": "openai/m", "apiKey": "hunter2\nx" }), "printable ASCII"),
    ] {
        let message = new(options, &[("ANTHROPIC_API_KEY", " ")]).unwrap_err().to_string();
        assert!(message.contains(advice) && !message.contains("hunter2"), "{message}");
    }
    assert!(serde_json::from_value::<ModelOptions>(json!({ "id": "openai/m", "baseURL": "x" })).is_err());
}

#[test]
fn a_header_can_stand_in_for_the_key_and_is_masked_like_one() {
    let model =
        new(json!({ "id": "openai/m", "headers": { "Api-Key": "hunter2", "User-Agent": "host" } }), &[])
            .unwrap();
    assert_eq!(header(&model, "user-agent").unwrap(), "host");
    assert!(model.refusal(400, &|_| None, b"Bad hunter2", 0).message.ends_with("Bad [redacted]"));
}

#[test]
fn body_fields_add_replace_and_remove() {
    let extra =
        json!({ "reasoning": { "effort": "low" }, "max_output_tokens": 99, "prompt_cache_key": null });
    let model = configured(json!({ "id": "openai/m", "body": extra }));
    let sent = String::from_utf8(model.request(&prompt(&[user("Go")])).body).unwrap();
    assert!(sent.contains(r#""max_output_tokens":99"#) && sent.contains(r#""reasoning":{"effort":"low"}"#));
    assert_eq!(sent.matches("max_output_tokens").count(), 1);
    assert!(!sent.contains("prompt_cache_key"));
}

#[test]
fn debug_output_holds_no_key() {
    let options = ModelOptions { api_key: Some(KEY.into()), .."openai/m".to_owned().into() };
    let model = Model::new(options.clone(), &|_| None).unwrap();
    assert!(!format!("{options:?} {model:?} {:?}", model.decoder()).contains(KEY));
}
