//! The runtime's part of `tickferry/tickferry.h`, which says what each of these means.

use std::ffi::c_void;
use std::mem;
use std::os::raw::c_char;

pub use crate::ffi::*;

pub const STALE_HANDLE: i32 = -3;
pub const DEFAULT_BUDGET: i64 = -1;
pub const NEXT_TICK: u64 = u64::MAX;

pub type Text = *const c_char;
pub type Event = *mut c_void;
pub type KeySetSource = Option<unsafe extern "C" fn(Context, *mut Text) -> i32>;
pub type CloseHandler = unsafe extern "C" fn(Context, Handle, Text, Text);
type Step = Option<unsafe extern "C" fn(Context) -> i32>;

sized_structs! {
    RuntimeOptions {
        toml: Text, file: Text, table: Text, log: Option<unsafe extern "C" fn(Context, i32, Text)>, context: Context,
        free: Free,
    }
    Ports { inspector: u16, operations: u16, remote: u16, unused: u16 }
    ShutdownReport {
        jobs_never_ran: usize, connections_closed: usize, connections_left: usize, unsent_bytes: usize,
        unsent_open_batches: usize, stuck: Text,
    }
    TransportCallbacks {
        context: Context,
        free: Free,
        worker_may_send: i32,
        worker_may_free: i32,
        start: Option<unsafe extern "C" fn(Context, Handle) -> i32>,
        send: Option<unsafe extern "C" fn(Context, *const u8, usize, i32) -> i32>,
        flush: Step,
        barrier: Step,
        receive: Option<unsafe extern "C" fn(Context, *mut *const u8, *mut usize) -> i32>,
        resume: Step,
        close: Step,
        send_on: Option<unsafe extern "C" fn(Context, u8, *const u8, usize, i32) -> i32>,
        address: Text,
    }
    EnetOptions {
        client_only: i32, max_connections: usize, max_frame: usize, timeout: i64, channels: usize,
        admit: Option<unsafe extern "C" fn(Context, Text) -> i32>, context: Context, free: Free,
    }
    ConnectionOptions {
        is_client: i32, name: Text, pool: Text, format: Text, compression: Text, cipher: Text, piece_size: *const usize,
        identity: Handle, server_key: *const [u8; 32],
    }
    ListenOptions {
        name: Text, pool: Text, identity: Handle, format: Text, cipher: Text, certificate_file: Text, key_file: Text,
        timeout: i64, admit: Option<unsafe extern "C" fn(Context, Text) -> i32>, context: Context, free: Free,
        origins: Text, text: i32, unused: u32, token_key_file: Text, audience: Text, simulate: *const LinkSimulation,
        advertise: Text, offline: i32, also_unused: u32, key_set: KeySetSource, key_set_context: Context,
        free_key_set: Free,
    }
    ConnectOptions {
        name: Text, pool: Text, server_key: *const [u8; 32], format: Text, cipher: Text, ca_file: Text, timeout: i64,
        text: i32, unused: u32, token: Text, simulate: *const LinkSimulation,
    }
    LinkSimulation {
        loss: f64, delay: i64, jitter: i64, rate: usize, queue: usize, new_address_every: i64, reorder: i32,
        policer: i32, seed: u32, unused: u32,
    }
    TokenOptions { subject: Text, audience: Text, lifetime: i64, claims: Text }
    Claims { subject: Text, subject_size: usize, id: Text, expires: i64, json: Text }
    CloseOptions { detail: Text, linger: i64, code: u32, discard_backlog: i32 }
    HookOptions { types: *const u16, type_count: usize, owner: Handle }
    SendOptions { reliability: i32, incompressible: i32, channel: usize }
    RateLimits { packet_rate: *const usize, byte_rate: *const usize }
    ConnectionInfo {
        address: Text, rtt: i64, loss: f64, stale_packets: u64, close_code: u32, unused: u32, send_rate: u64,
        sent_bytes: u64, since_heard: i64,
    }
    PacketInfo { packet_type: u32, channel: u32, arrival: i64 }
    CloseReason { detail: Text, cause: i32, code: u32 }
    LoginOptions {
        protocols: *const i32, protocol_count: usize, key_set: KeySetSource, context: Context, free: Free,
        chain_root: Text, max_client_data: usize, offline: i32, unused: u32,
    }
    Player { name: Text, xuid: Text, uuid: Text, client_data: Text, protocol: i32, signed_in: i32 }
    CompressionOptions { algorithm: Text, threshold: usize, level: i32, no_id_byte: i32 }
}

extern "C" {
    pub fn tickferry_runtime_create(options: &RuntimeOptions, runtime: &mut Handle) -> i32;
    pub fn tickferry_runtime_shutdown(runtime: Handle, deadline: i64, report: &mut ShutdownReport) -> i32;
    pub fn tickferry_runtime_destroy(runtime: Handle) -> i32;
    pub fn tickferry_runtime_share_site(runtime: Handle, name: Text, site: &mut Handle) -> i32;
    pub fn tickferry_runtime_site(runtime: Handle, name: Text, site: &mut Handle) -> i32;
    pub fn tickferry_runtime_endpoint(runtime: Handle, name: Text, endpoint: &mut Handle) -> i32;
    pub fn tickferry_runtime_ports(runtime: Handle, ports: &mut Ports) -> i32;
    pub fn tickferry_runtime_reload(runtime: Handle, toml: Text, file: Text, table: Text) -> i32;
    pub fn tickferry_runtime_start_recording(runtime: Handle, connection: u64) -> i32;
    pub fn tickferry_runtime_stop_recording(runtime: Handle, connection: u64) -> i32;
    pub fn tickferry_runtime_snapshot(runtime: Handle, json: &mut *mut c_char) -> i32;
    pub fn tickferry_text_free(text: *mut c_char);

    pub fn tickferry_identity_generate(identity: &mut Handle) -> i32;
    pub fn tickferry_identity_load(file: Text, identity: &mut Handle) -> i32;
    pub fn tickferry_identity_parse(text: Text, identity: &mut Handle) -> i32;
    pub fn tickferry_identity_destroy(identity: Handle) -> i32;
    pub fn tickferry_identity_public_key(identity: Handle, key: &mut [u8; 32]) -> i32;
    pub fn tickferry_identity_secret_text(identity: Handle, text: &mut *mut c_char) -> i32;
    pub fn tickferry_public_key_parse(text: Text, key: &mut [u8; 32]) -> i32;
    pub fn tickferry_token_key_load(file: Text, key: &mut Handle) -> i32;
    pub fn tickferry_token_key_parse(contents: *const u8, size: usize, key: &mut Handle) -> i32;
    pub fn tickferry_token_key_destroy(key: Handle) -> i32;
    pub fn tickferry_token_key_issue(key: Handle, options: &TokenOptions, token: &mut *mut c_char) -> i32;

    pub fn tickferry_transport_create(callbacks: &TransportCallbacks, transport: &mut Handle) -> i32;
    pub fn tickferry_transport_create_pair(first: &mut Handle, second: &mut Handle) -> i32;
    pub fn tickferry_transport_destroy(transport: Handle) -> i32;
    pub fn tickferry_inlet_feed(inlet: Handle, frame: *const u8, size: usize) -> i32;
    pub fn tickferry_inlet_close(inlet: Handle, error: Text) -> i32;
    pub fn tickferry_inlet_writable(inlet: Handle) -> i32;
    pub fn tickferry_inlet_set_backlog(inlet: Handle, bytes: usize) -> i32;
    pub fn tickferry_inlet_set_quality(inlet: Handle, rtt: i64, loss: f64) -> i32;
    pub fn tickferry_inlet_release(inlet: Handle) -> i32;

    pub fn tickferry_enet_create(address: Text, port: u16, options: &EnetOptions, host: &mut Handle) -> i32;
    pub fn tickferry_enet_flush(host: Handle) -> i32;
    pub fn tickferry_enet_destroy(host: Handle) -> i32;
    pub fn tickferry_enet_port(host: Handle) -> i32;
    pub fn tickferry_enet_accept(host: Handle, transport: &mut Handle) -> i32;
    pub fn tickferry_enet_connect(host: Handle, address: Text, port: u16, transport: &mut Handle) -> i32;

    pub fn tickferry_endpoint_listen(
        endpoint: Handle,
        url: Text,
        options: &ListenOptions,
        listener: &mut Handle,
    ) -> i32;
    pub fn tickferry_endpoint_connect(
        endpoint: Handle,
        url: Text,
        options: &ConnectOptions,
        connection: &mut Handle,
    ) -> i32;
    pub fn tickferry_runtime_listener(runtime: Handle, name: Text, listener: &mut Handle) -> i32;
    pub fn tickferry_listener_port(listener: Handle) -> i32;
    pub fn tickferry_listener_stop_accepting(listener: Handle) -> i32;
    pub fn tickferry_listener_start_accepting(listener: Handle) -> i32;
    pub fn tickferry_listener_set_status(listener: Handle, text: Text) -> i32;
    pub fn tickferry_listener_release(listener: Handle) -> i32;

    pub fn tickferry_endpoint_release(endpoint: Handle) -> i32;
    pub fn tickferry_endpoint_open(
        endpoint: Handle,
        transport: Handle,
        options: &ConnectionOptions,
        connection: &mut Handle,
    ) -> i32;
    pub fn tickferry_endpoint_drain(endpoint: Handle, budget: i64, result: &mut DrainResult) -> i32;
    pub fn tickferry_endpoint_flush(endpoint: Handle) -> i32;
    pub fn tickferry_endpoint_begin_tick(endpoint: Handle, number: u64, span: *mut u64) -> i32;
    pub fn tickferry_endpoint_begin_span(endpoint: Handle, name: *const c_char, size: usize, span: *mut u64) -> i32;
    pub fn tickferry_endpoint_end_span(endpoint: Handle, span: u64) -> i32;
    pub fn tickferry_endpoint_finish_sending(endpoint: Handle, patience: i64) -> i32;
    pub fn tickferry_endpoint_broadcast(
        endpoint: Handle,
        recipients: *const Handle,
        count: usize,
        packet: *const u8,
        size: usize,
        options: &SendOptions,
    ) -> i32;
    pub fn tickferry_endpoint_on_open_owned(
        endpoint: Handle,
        owner: Handle,
        handler: unsafe extern "C" fn(Context, Handle) -> i32,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_endpoint_on_packet_owned(
        endpoint: Handle,
        owner: Handle,
        handler: unsafe extern "C" fn(Context, Handle, *const u8, usize) -> i32,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_endpoint_on_close_owned(
        endpoint: Handle,
        owner: Handle,
        handler: CloseHandler,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_endpoint_on_writable_owned(
        endpoint: Handle,
        owner: Handle,
        handler: unsafe extern "C" fn(Context, Handle),
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_endpoint_on_receipt_owned(
        endpoint: Handle,
        owner: Handle,
        handler: unsafe extern "C" fn(Context, Handle, u64, i32),
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_endpoint_add_hook(
        endpoint: Handle,
        direction: i32,
        hook: unsafe extern "C" fn(Context, Handle, *const u8, usize, Event) -> i32,
        context: Context,
        free: Free,
        options: &HookOptions,
        id: &mut u64,
    ) -> i32;
    pub fn tickferry_endpoint_remove_hook(endpoint: Handle, id: u64) -> i32;
    pub fn tickferry_event_replace(event: Event, packet: *const u8, size: usize) -> i32;
    pub fn tickferry_event_cancel(event: Event) -> i32;

    pub fn tickferry_connection_send(
        connection: Handle,
        packet: *const u8,
        size: usize,
        options: Option<&SendOptions>,
    ) -> i32;
    pub fn tickferry_connection_send_tracked(
        connection: Handle,
        tag: u64,
        packet: *const u8,
        size: usize,
        options: Option<&SendOptions>,
    ) -> i32;
    pub fn tickferry_connection_backlog(connection: Handle, channel: usize, bytes: &mut usize) -> i32;
    pub fn tickferry_connection_set_priority(connection: Handle, channel: usize, priority: i32) -> i32;
    pub fn tickferry_connection_flush(
        connection: Handle,
        done: Option<unsafe extern "C" fn(Context, i32)>,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_connection_try_receive(connection: Handle, packet: &mut *const u8, size: &mut usize) -> i32;
    pub fn tickferry_connection_get_packet_info(connection: Handle, info: &mut PacketInfo) -> i32;
    pub fn tickferry_connection_enable_compression(
        connection: Handle,
        direction: i32,
        options: &CompressionOptions,
    ) -> i32;
    pub fn tickferry_connection_enable_encryption(connection: Handle, direction: i32, key: &[u8; 32]) -> i32;
    pub fn tickferry_connection_hold_input(connection: Handle, held: i32) -> i32;
    pub fn tickferry_connection_activate(connection: Handle) -> i32;
    pub fn tickferry_connection_set_name(connection: Handle, name: Text) -> i32;
    pub fn tickferry_connection_set_rate_limits(connection: Handle, limits: &RateLimits) -> i32;
    pub fn tickferry_connection_move(
        connection: Handle,
        site: Text,
        arrived: unsafe extern "C" fn(Context, Handle) -> i32,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_connection_close_with(connection: Handle, options: &CloseOptions) -> i32;
    pub fn tickferry_connection_redirect(connection: Handle, url: Text, token: Text) -> i32;
    pub fn tickferry_connection_abort(connection: Handle, detail: Text) -> i32;
    pub fn tickferry_connection_is_open(connection: Handle) -> i32;
    pub fn tickferry_connection_id(connection: Handle, id: &mut u64) -> i32;
    pub fn tickferry_connection_get_info(connection: Handle, info: &mut ConnectionInfo) -> i32;
    pub fn tickferry_connection_get_claims(connection: Handle, claims: &mut Claims) -> i32;
    pub fn tickferry_connection_get_close_reason(connection: Handle, reason: &mut CloseReason) -> i32;
    pub fn tickferry_connection_set_user_data(connection: Handle, data: Context, free: Free) -> i32;
    pub fn tickferry_connection_get_user_data(connection: Handle, data: &mut Context) -> i32;
    pub fn tickferry_cause_name(cause: i32) -> Text;
    pub fn tickferry_now() -> i64;

    pub fn tickferry_group_create(endpoint: Handle, group: &mut Handle) -> i32;
    pub fn tickferry_group_destroy(group: Handle) -> i32;
    pub fn tickferry_group_add(group: Handle, connection: Handle) -> i32;
    pub fn tickferry_group_remove(group: Handle, connection: Handle) -> i32;
    pub fn tickferry_group_size(group: Handle) -> i32;
    pub fn tickferry_group_send(group: Handle, packet: *const u8, size: usize, options: Option<&SendOptions>) -> i32;
    pub fn tickferry_group_send_except(
        group: Handle,
        skipped: Handle,
        packet: *const u8,
        size: usize,
        options: &SendOptions,
    ) -> i32;
    pub fn tickferry_group_members(group: Handle, members: *mut Handle, capacity: usize) -> i32;

    pub fn tickferry_login_create(endpoint: Handle, options: &LoginOptions, login: &mut Handle) -> i32;
    pub fn tickferry_login_destroy(login: Handle) -> i32;
    pub fn tickferry_login_on_player(
        login: Handle,
        handler: unsafe extern "C" fn(Context, Handle, &Player) -> i32,
        context: Context,
        free: Free,
    ) -> i32;
    pub fn tickferry_login_on_failure(login: Handle, handler: CloseHandler, context: Context, free: Free) -> i32;
    pub fn tickferry_login_begin(login: Handle, connection: Handle, offer_key: Option<&[u8; 120]>) -> i32;
    pub fn tickferry_bedrock_offer_key(connection: Handle, key: &mut [u8; 120]) -> i32;
    pub fn tickferry_bedrock_kick(connection: Handle, protocol: i32, message: Text) -> i32;
}
