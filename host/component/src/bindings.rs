//! The exports of a tool component, and the one import of ours that belongs to no capability.

wasmtime::component::bindgen!({
    path: "wit",
    inline: "package toolmoat:host; world guest {
        import toolmoat:tool/context@0.1.0;
        export toolmoat:tool/tools@0.1.0;
    }",
    imports: { default: trappable },
    exports: { default: async },
});
