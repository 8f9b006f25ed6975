//! Retries, failover and timeouts.

use std::time::{Duration, Instant, SystemTime};

use kafka_contracts_serdes::{
    Contract, ErrorKind, Format, Registry, internal::support::runtime::block_on,
};

use crate::{
    configured, fetch, quick,
    scripted::{Server, Step, hang_up, refusal, reply, reply_with, schema},
};

const SHORT: Duration = Duration::from_millis(200);

#[test]
fn each_retry_sends_the_whole_body() {
    let server = Server::playing([reply(503, ""), hang_up(), schema()]);
    let contract = Contract::new(Format::Json, "{}").with_property("owner", "sales");
    block_on(quick(&server.url).build().unwrap().register(&"s".into(), &contract)).unwrap();
    assert_eq!(server.bodies(), vec![serde_json::to_value(&contract).unwrap(); 3]);
}

#[test]
fn when_retries_run_out_the_error_is_retriable_and_is_not_kept() {
    let cut = Step::Raw("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{".into());
    let statuses = [408, 429, 500, 502, 503, 504].map(|status| reply(status, ""));
    for outage in statuses.into_iter().chain([hang_up(), cut]) {
        let server = Server::playing([outage.clone(), outage, schema()]);
        let registry = configured(&server.url, &[("max.retries", "1")]).unwrap();
        let error = fetch(&registry).unwrap_err();
        assert_eq!((error.kind(), error.is_retriable()), (ErrorKind::Registry, true), "{error}");
        assert!(error.message().contains("2 attempts"), "{error}");
        fetch(&registry).unwrap();
    }
}

#[test]
fn the_next_url_takes_over_and_is_remembered() {
    let [dead, silent, good] = [hang_up(), Step::Silence, schema()].map(|s| Server::playing([s]));
    let urls = format!("{}, {},{},", dead.url, silent.url, good.url);
    let registry = quick(&urls).request_timeout(Duration::from_secs(1)).build().unwrap();
    for _ in 0..3 {
        fetch(&registry).unwrap();
    }
    assert_eq!([dead, silent, good].map(|server| server.lines().len()), [1, 1, 3]);
}

#[test]
fn an_answer_is_not_put_to_another_url() {
    let [first, second] = [refusal(40403, ""), schema()].map(|step| Server::playing([step]));
    let registry = quick(&format!("{},{}", first.url, second.url)).build().unwrap();
    assert_eq!(fetch(&registry).unwrap_err().kind(), ErrorKind::NotFound);
    assert!(second.lines().is_empty());
}

#[test]
fn a_silent_or_trickling_registry_gives_a_retriable_error() {
    let trickle = Step::Endless("HTTP/1.1 200 OK\r\n\r\n".into(), " ".into(), SHORT / 10);
    for step in [Step::Silence, trickle] {
        let server = Server::playing([step]);
        let per_attempt = quick(&server.url).request_timeout(SHORT).max_retries(0);
        let per_call = quick(&server.url).call_timeout(SHORT).max_retries(u32::MAX);
        for builder in [per_attempt, per_call] {
            let error = fetch(&builder.build().unwrap()).unwrap_err();
            assert!(error.is_retriable() && error.message().contains("timed out"), "{error}");
        }
    }
}

#[test]
fn retry_after_is_honoured_in_seconds_and_as_a_date() {
    let forms: [fn() -> String; 2] =
        [|| "1".into(), || httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(2))];
    for form in forms {
        let started = Instant::now();
        let throttled = reply_with(429, &format!("retry-after: {}\r\n", form()), "");
        fetch(&quick(&Server::playing([throttled, schema()]).url).build().unwrap()).unwrap();
        assert!(started.elapsed() >= Duration::from_secs(1));
    }
}

#[test]
fn a_long_retry_after_goes_to_the_caller() {
    for seconds in [3600, u64::MAX] {
        let server = Server::playing([reply_with(503, &format!("retry-after: {seconds}\r\n"), "")]);
        assert!(fetch(&quick(&server.url).build().unwrap()).unwrap_err().is_retriable());
        assert_eq!(server.lines().len(), 1);
    }
}

#[test]
fn the_largest_durations_do_not_overflow() {
    let server = Server::playing([schema()]);
    let builder = quick(&server.url).request_timeout(Duration::MAX).call_timeout(Duration::MAX);
    fetch(&builder.connect_timeout(Duration::MAX).build().unwrap()).unwrap();
}

#[tokio::test]
async fn a_caller_may_block_inside_a_single_threaded_runtime() {
    let server = Server::playing([reply(503, ""), schema()]);
    assert_eq!(fetch(&quick(&server.url).build().unwrap()).unwrap().id, Some(1));
}
