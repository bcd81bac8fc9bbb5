//! One HTTP server as an operator names it, and the addresses that its name may lead to.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

/// The blocks that are not the public internet, each as its first address and its prefix length.
const RESERVED_V4: [([u8; 4], u32); 14] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([127, 0, 0, 0], 8),
    // Azure serves each machine its own platform at this one public address.
    ([168, 63, 129, 16], 32),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

/// A scheme, a host and a port, such as `https://api.example.com`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Origin(Url);

impl Origin {
    /// Whether a request for this URL goes to this origin.
    pub fn covers(&self, url: &Url) -> bool {
        // A `blob:` URL has the origin of the URL inside it, so the scheme is compared too.
        self.0.scheme() == url.scheme() && self.0.origin() == url.origin()
    }

    /// Whether it uses TLS.
    pub fn is_encrypted(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Whether a connection for this origin may go to this address. Whoever owns a name decides
    /// where it leads, so no name but `localhost` may lead into this machine or its network.
    pub fn admits(&self, address: IpAddr) -> bool {
        match self.0.host() {
            Some(Host::Domain("localhost")) => address.is_loopback(),
            Some(Host::Domain(_)) => is_public(address),
            Some(Host::Ipv4(named)) => address == named,
            Some(Host::Ipv6(named)) => address == named,
            None => false,
        }
    }
}

impl FromStr for Origin {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_bare = |url: &Url| {
            let origin = url.origin().ascii_serialization();
            matches!(url.scheme(), "http" | "https")
                && url.as_str().strip_suffix('/') == Some(&origin)
                && !origin.contains('*')
        };
        let url = Url::parse(text).ok().filter(is_bare);
        url.map(Self).ok_or_else(|| {
            "an origin is http:// or https://, a host and perhaps a port, with no path, login or `*`"
                .into()
        })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.origin().ascii_serialization())
    }
}

impl TryFrom<String> for Origin {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Origin> for String {
    fn from(origin: Origin) -> Self {
        origin.to_string()
    }
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let holds = |&(first, length): &([u8; 4], u32)| {
        (address.to_bits() ^ u32::from_be_bytes(first)).leading_zeros() >= length
    };
    !RESERVED_V4.iter().any(holds)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // These stand for the IPv4 address in their last 32 bits: mapped, and through NAT64.
        [0, 0, 0, 0, 0, 0xffff, ..] | [0x64, 0xff9b, 0, 0, 0, 0, ..] => {
            is_public_v4(Ipv4Addr::from_bits(address.to_bits() as u32))
        }
        // These are tunnels, which may lead anywhere, and the blocks kept for documentation.
        [0x2001, ..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}
