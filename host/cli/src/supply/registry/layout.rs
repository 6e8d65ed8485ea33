//! The configuration and the layer that a component is pushed as.
//!
//! `WasmConfig::from_raw_component` is not used: it refuses a component that had `package-docs` added after its build.

use oci_client::client::ImageLayer;
use oci_wasm::{COMPONENT_OS, Component, WASM_ARCHITECTURE, WASM_LAYER_MEDIA_TYPE, WasmConfig};
use wasmparser::{Parser, Payload};

pub(super) fn of(component: &[u8], imports: &[String]) -> (WasmConfig, ImageLayer) {
    let world = Component { exports: exports(component), imports: imports.to_vec(), target: None };
    let layer = ImageLayer::new(component.to_vec(), WASM_LAYER_MEDIA_TYPE.to_owned(), None);
    let config = WasmConfig {
        // With no date, the same bytes always make the same manifest, and a signature outlives a second push.
        created: Default::default(),
        author: None,
        architecture: WASM_ARCHITECTURE.to_owned(),
        os: COMPONENT_OS.to_owned(),
        layer_digests: vec![layer.sha256_digest()],
        component: Some(world),
    };
    (config, layer)
}

/// Those of the component itself, not of the components inside it.
fn exports(component: &[u8]) -> Vec<String> {
    let (mut depth, mut names) = (0, Vec::new());
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentExportSection(section) if depth == 1 => {
                names.extend(section.into_iter().map_while(Result::ok).map(|export| export.name.name.to_owned()));
            }
            _ => {}
        }
    }
    names
}
