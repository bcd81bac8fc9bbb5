//! Origins and addresses as plain values. Nothing here opens a connection or looks a name up.

use creel::sandbox::Origin;

fn admits(origin: &str, address: &str) -> bool {
    let origin: Origin = origin.parse().unwrap();
    origin.admits(address.parse().unwrap())
}

#[test]
fn an_origin_is_a_scheme_a_host_and_a_port_and_nothing_more() {
    for (text, shown) in [
        ("HTTPS://Api.Example.com:443/", "https://api.example.com"),
        ("http://[::1]:8787", "http://[::1]:8787"),
        ("http://127.1:81", "http://127.0.0.1:81"),
        ("https://bücher.example", "https://xn--bcher-kva.example"),
    ] {
        assert_eq!(text.parse::<Origin>().unwrap().to_string(), shown);
    }
    let wrong = "example.com localhost:80 ftp://example.com https://example.com/v1 \
        https://example.com?a https://example.com#a https://me@example.com https://*.example.com * \
        blob:https://example.com";
    for text in wrong.split_whitespace() {
        assert!(text.parse::<Origin>().is_err(), "{text}");
    }
}

#[test]
fn a_name_may_lead_only_to_the_public_internet() {
    let private = "0.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 169.254.0.1 \
        172.16.0.0 172.31.255.255 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 fd00::1 \
        fe80::1 ff02::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:a00:1:: \
        2001::1 2001:db8::1";
    let public = "11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 \
        2606:2800::1 2001:200::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1";
    for (addresses, expected) in [(private, false), (public, true)] {
        for address in addresses.split_whitespace() {
            for origin in ["https://api.example.com", "http://localhost.example.com"] {
                assert_eq!(admits(origin, address), expected, "{address}");
            }
        }
    }
}

#[test]
fn localhost_leads_only_to_this_machine_and_a_number_only_to_itself() {
    assert!(admits("http://localhost:1933", "127.0.0.1") && admits("http://localhost", "::1"));
    assert!(!admits("http://localhost", "10.0.0.1") && !admits("http://localhost", "11.0.0.1"));
    assert!(admits("http://10.0.0.1", "10.0.0.1") && !admits("http://10.0.0.1", "10.0.0.2"));
}
