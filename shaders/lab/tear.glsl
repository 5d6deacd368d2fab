// Which pixels lose a race, when the lab plays the worst case. src/lab/worst_case.rs says when.

layout(local_size_x = 8, local_size_y = 8) in;

layout(push_constant) uniform TearConstants {
    uvec2 size;
    uvec2 tile_origin;
    uint action;
    bool is_in_cache;  // the commands are in order, but a write is not visible
} tear;

// Memory whose contents are undefined could hold anything. Here it is a colour that no scene has.
const vec4 UNDEFINED = vec4(2, 0, 2, 0);

bool loses_the_race(uvec2 pixel) {
    uint band_height = max(tear.size.y / 12, 1);
    uvec2 cell = pixel / uvec2(3 * band_height, band_height);
    // Commands that overlap take turns with bands of rows. A cache holds on to scattered blocks.
    return tear.is_in_cache ? (cell.x + 2 * cell.y) % 3 == 0 : cell.y % 2 == 1;
}
