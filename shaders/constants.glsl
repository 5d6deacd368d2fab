// What the host tells trace.comp. src/shaders/interface.rs has the same in Rust, and a test compares the two.

layout(push_constant) uniform TraceConstants {
    vec3 eye;
    uint first_sample;  // the index of this dispatch's first sample
    vec3 corner;        // from the eye to the picture's top left corner, one unit ahead
    uint sample_count;  // samples to add to each pixel
    vec3 right;         // one pixel to the right
    uint samples_held;  // samples in the newest mean
    vec3 down;          // one pixel down
    uint seed;
    uvec2 size;
    uvec2 tile_origin;
    uint depth;         // segments in a path, the camera's included
    uint orthographic;
    float lens_radius;
    float focus_distance;
    uvec2 guide_address;  // for models only: of what has been learned about their light, or 0
} trace;

const float PI = 3.14159265359;
const float FAR = 3e38;
