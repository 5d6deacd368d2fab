// What the host tells the panel's two shaders.

#extension GL_EXT_buffer_reference : require

// The glyphs' coverage, a byte a texel.
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Atlas { uint texels[]; };

layout(push_constant) uniform PanelConstants {
    Atlas atlas;
    ivec2 atlas_size;
    vec2 screen_size;  // in egui's points
    uint target_encodes_srgb;
} panel;
