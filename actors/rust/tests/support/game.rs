use std::cell::RefCell;
use std::rc::Rc;

use tickferry::runtime::*;

use crate::support::eventually;

pub type Heard = Rc<RefCell<Vec<(Connection, String)>>>;

pub struct Game {
    pub runtime: Runtime,
    pub endpoint: Endpoint,
    /// Packets, verdicts such as "lost 7", and close reasons after "closed: ".
    pub heard: Heard,
}

impl Game {
    pub fn new() -> Self {
        Self::of(Runtime::new("network.threads = 1\nlog.level = 'off'\nlimits.unreliable_lifetime = '1min'").unwrap())
    }

    pub fn of(runtime: Runtime) -> Self {
        let (endpoint, heard) = (runtime.endpoint("main").unwrap(), Heard::default());
        let (packets, closes) = (heard.clone(), heard.clone());
        let on_packet = move |from, packet: &[u8]| {
            assert_ne!(packet, b"poison");
            packets.borrow_mut().push((from, String::from_utf8_lossy(packet).into()));
        };
        endpoint.on_packet(on_packet).unwrap();
        let on_close = move |gone, why: CloseReason| {
            let code = if why.code == 0 { String::new() } else { format!(" ({})", why.code) };
            closes.borrow_mut().push((gone, format!("closed: {}: {}{code}", why.cause, why.detail)))
        };
        endpoint.on_close(on_close).unwrap();
        let verdicts = heard.clone();
        let on_receipt = move |to, tag, arrived| {
            verdicts.borrow_mut().push((to, format!("{} {tag}", if arrived { "arrived" } else { "lost" })))
        };
        endpoint.on_receipt(on_receipt).unwrap();
        Self { runtime, endpoint, heard }
    }

    pub fn open(&self, transport: Transport) -> Connection {
        self.endpoint.open(transport, &Default::default()).unwrap()
    }

    pub fn pair(&self) -> [Connection; 2] {
        let (near, far) = Transport::pair().unwrap();
        [self.open(near), self.open(far)]
    }

    /// The next `count` things that this connection hears.
    pub fn hear(&self, connection: Connection, count: usize) -> Vec<String> {
        eventually(|| {
            self.endpoint.flush().unwrap();
            self.endpoint.drain();
            self.heard.borrow().iter().filter(|(who, _)| *who == connection).count() >= count
        });
        let (own, rest): (Vec<_>, _) = self.heard.take().into_iter().partition(|(who, _)| *who == connection);
        self.heard.replace(rest);
        own.into_iter().map(|(_, text)| text).collect()
    }
}
