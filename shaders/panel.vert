#version 460
#include "panel.glsl"

layout(location = 0) in vec2 position;
layout(location = 1) in vec2 vertex_uv;
layout(location = 2) in vec4 vertex_colour;
layout(location = 0) out vec2 uv;
layout(location = 1) out vec4 colour;

void main() {
    gl_Position = vec4(2.0 * position / panel.screen_size - 1.0, 0, 1);
    uv = vertex_uv;
    colour = vertex_colour;
}
