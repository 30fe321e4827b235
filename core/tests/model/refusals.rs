use serde_json::json;
use viby_core::model::ModelError;

use crate::support::*;

/// Wed, 21 Oct 2026 07:28:00 GMT.
const NOW_MS: i64 = 1_792_567_680_000;

fn refusal(status: u16, headers: &[(&str, &str)], body: impl ToString) -> ModelError {
    let header =
        |name: &str| headers.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
    openai().refusal(status, &header, body.to_string().as_bytes(), NOW_MS)
}

#[test]
fn the_status_decides_unless_the_vendor_says_otherwise() {
    for status in [408, 409, 429, 500, 502, 503, 504, 524, 529] {
        assert!(refusal(status, &[], "").retryable, "{status}");
    }
    for status in [301, 400, 401, 402, 403, 404, 413, 422, 501] {
        assert!(!refusal(status, &[], "").retryable, "{status}");
    }
    assert!(!refusal(500, &[("x-should-retry", "false")], "").retryable);
    assert!(refusal(400, &[("x-should-retry", "true")], "").retryable);
}

#[test]
fn an_exhausted_quota_is_not_retried() {
    assert!(
        !refusal(429, &[], json!({ "error": { "code": "insufficient_quota", "message": "Pay" } })).retryable
    );

    let gemini = |quota| {
        let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "34s" }]);
        refusal(
            429,
            &[],
            json!([{ "error": { "code": 429, "message": "Quota exceeded", "details": details } }]),
        )
    };
    assert!(!gemini("RequestsPerDay").retryable);
    assert!(gemini("RequestsPerMinute").retryable);
    assert_eq!(gemini("RequestsPerMinute").retry_after_ms, Some(34_000));
}

#[test]
fn retry_after_is_read_in_each_form() {
    for (value, expected) in [
        ("30", Some(30_000)),
        (" 1.5 ", Some(1500)),
        ("Wed, 21 Oct 2026 07:28:45 GMT", Some(45_000)),
        ("Wed, 21 Oct 2026 07:00:00 GMT", Some(0)),
        ("1e30", Some(u64::from(u32::MAX))),
        ("-1", None),
        ("NaN", None),
        ("soon", None),
    ] {
        assert_eq!(refusal(429, &[("retry-after", value)], "").retry_after_ms, expected, "{value}");
    }
    assert_eq!(
        refusal(429, &[("retry-after", "1"), ("retry-after-ms", "250")], "").retry_after_ms,
        Some(250)
    );
}

#[test]
fn the_message_is_found_in_each_envelope() {
    let upstream = json!({ "error": { "message": "long" } }).to_string();
    for body in [
        json!({ "type": "error", "error": { "message": "Too: long" } }).to_string(),
        json!({ "error": "Too: long" }).to_string(),
        json!({ "error": "Bad Request", "message": "Too: long" }).to_string(),
        json!({ "detail": [{ "msg": "Too: long" }] }).to_string(),
        json!({ "error": { "message": "Too", "metadata": { "raw": upstream } } }).to_string(),
        "Too:\r\n\0 long\n".to_owned(),
    ] {
        assert_eq!(refusal(400, &[], body).message, "The model provider answered 400: Too: long");
    }
    assert_eq!(refusal(502, &[], "<html>Bad gateway</html>").message, "The model provider answered 502.");
}

#[test]
fn the_key_is_masked_even_where_the_message_is_cut() {
    let message = refusal(401, &[], format!("Bad key {KEY}.")).message;
    assert_eq!(message, "The model provider answered 401 (check the API key): Bad key [redacted].");

    let message = refusal(400, &[], format!("{}{KEY}{}", "é".repeat(392), "é".repeat(9000))).message;
    assert!(message.ends_with("é[redacte…"), "{message}");
}
