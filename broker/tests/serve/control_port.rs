use serde_json::Value;
use ureq::http::Request;

use crate::Cluster;

fn call(
    cluster: &Cluster,
    method: &str,
    path: &str,
    headers: &[(&str, &str)],
    body: &str,
) -> (u16, Value) {
    let request = Request::builder().method(method).uri(format!("{}{path}", cluster.control));
    let request =
        headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
    let agent = ureq::config::Config::builder().http_status_as_error(false).build().new_agent();
    let mut response = match method {
        "GET" => agent.run(request.body(()).unwrap()),
        _ => agent.run(request.body(body).unwrap()),
    }
    .unwrap();
    (response.status().as_u16(), response.body_mut().read_json().unwrap())
}

fn node_1_runs(cluster: &Cluster) -> bool {
    call(cluster, "GET", "/api/state", &[], "").1["nodes"][0]["running"] == true
}

#[test]
fn every_described_route_exists() {
    let cluster = Cluster::start(&[]);
    let (_, description) = call(&cluster, "GET", "/api/openapi.json", &[], "");
    let paths = description["paths"].as_object().unwrap();
    assert!(paths.contains_key("/api/fault/add") && paths.contains_key("/api/move-leader"));
    for (path, operations) in paths.iter().filter(|(path, _)| path.starts_with("/api")) {
        let (method, operation) = operations.as_object().unwrap().iter().next().unwrap();
        let (status, answer) = call(&cluster, &method.to_uppercase(), path, &[], "");
        let needs_fields = operation["requestBody"]["required"] == true
            || operation["parameters"][0]["required"] == true;
        let is_refused = needs_fields || path == "/api/record";
        assert_eq!(status, if is_refused { 400 } else { 200 }, "{path}: {answer}");
    }
}

#[test]
fn other_origins_and_hosts_are_refused() {
    let cluster = Cluster::start(&["--control-allow-host", "fencepost"]);
    for header in [
        ("origin", "https://example.com"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("host", "example.com"),
    ] {
        assert_eq!(
            call(&cluster, "POST", "/api/stop", &[header], r#"{"node":1}"#).0,
            403,
            "{header:?}"
        );
    }
    assert!(node_1_runs(&cluster));
    let own_page = [("host", "fencepost:9080"), ("origin", "http://fencepost:9080")];
    assert_eq!(call(&cluster, "POST", "/api/stop", &own_page, r#"{"node":1}"#).0, 200);
    assert!(!node_1_runs(&cluster));
}

#[test]
fn bad_request_names_its_cause_and_changes_nothing() {
    let cluster = Cluster::start(&[]);
    let large = format!(r#"{{"node":1{}}}"#, " ".repeat(66_000));
    let mistakes = [
        ("POST", "/api/stop", r#"{"nod":1}"#, 400, "unknown field `nod`"),
        ("POST", "/api/stop", "node=1", 400, "not JSON"),
        ("POST", "/api/stop", &large, 413, "65536 bytes"),
        ("GET", "/api/stop", "", 405, "takes POST"),
        ("POST", "/api/halt", "", 404, "/api/stop"),
    ];
    for (method, path, body, expected, words) in mistakes {
        let (status, answer) = call(&cluster, method, path, &[], body);
        assert!(
            status == expected && answer["error"].as_str().unwrap().contains(words),
            "{status} {answer}"
        );
    }
    assert!(node_1_runs(&cluster));
}
