// An image may hold a second picture of the same size, which then takes part in every swap, barrier and copy.
// It lies against the first one's longer side. src/render/layers.rs has the same in Rust.

ivec2 in_second_layer(ivec2 pixel, uvec2 size) {
    return pixel + (size.y <= size.x ? ivec2(0, size.y) : ivec2(size.x, 0));
}
