// What has been learned about where the light is, and how the tracer looks it up. docs/guide.md has the method.
//
// There is an octree for each of the six ways that a surface can mainly face. Each of their cells has tables of
// chances, and stands for those of its octants that have no cell of their own.

const uint ROOTS = 6;
const uint LEVELS = 20;
const uint LAMP_TABLE = 0, PUNCTUAL_TABLE = 1, SKY_TABLE = 2, BOUNCE_TABLE = 3;
const float MOST_STEERING = 0.5;
// Noise shows most where the camera looks, so shadow rays are this many times likelier there.
const float EAGERNESS_IN_VIEW = 8.0;

struct Cell {
    vec3 shadow_chances;  // of a ray to the environment, to a lamp and to a punctual light
    float opening_share;  // of the rays to the environment that follow the sky's table, and not the map's peaks
    float steering;       // the share of diffuse bounces that follow their table
    float bounced;        // the light that a bounce finds, on average
};

// What only the learning needs. Light is counted as a white surface would reflect it.
struct Notebook {
    uint visits[8];   // to each octant, in this round
    uvec3 corner;     // in steps of the deepest level
    uint level;
    float unit;       // of the tallies
    uint brightest;   // of the notes in this round that did not fit in a tally, as the bits of a float
    float weight;     // the visits that the means stand for
    uint peak_tally;  // these two are of the light from the environment's peaks
    float peak_mean;
    uint bounce_tally;  // for `Cell.bounced`
    uint square_tallies[TABLES];
    float errors[TABLES];  // the standard error of each table's sum
};

// src/render/guide.rs has its size. It starts as zeros.
layout(buffer_reference, buffer_reference_align = 16) buffer Guide {
    uint children_made;
    uint children_wanted;
    uint children_before;  // this round
    uint visits;           // in all rounds, in units of VISITS_A_UNIT
    uint promise;          // the same, each weighed by the `promise_of` its cell
    uint is_plain;         // `has_nothing_to_find` before this round's digest
    uint children[MOST_CELLS * 8];  // 0 for none
    Cell cells[MOST_CELLS];
    float cdfs[MOST_CELLS * TABLES * (TABLE_ENTRIES + 1)];

    Notebook notebooks[MOST_CELLS];
    uint tallies[MOST_CELLS * TABLES * TABLE_ENTRIES];
    float means[MOST_CELLS * TABLES * TABLE_ENTRIES];
};

#define guide Guide(trace.guide_address)

// Where a path bounces, as far as the guide cares.
struct Place {
    uint cell;
    uint side;  // twice the axis that the surface faces along, plus one if it faces backwards
    float eagerness;  // a factor on the chances of shadow rays
};

const Place NOWHERE = Place(NONE, 0, 1.0);

uvec3 grid_point(vec3 position) {
    return uvec3(clamp((position - scene.guide_corner) / scene.guide_side, 0.0, 0.999999) * float(1 << LEVELS));
}

uint octant_of(uvec3 point, uint level) {
    uvec3 bits = (point >> (LEVELS - 1 - level)) & 1;
    return bits.x + 2 * bits.y + 4 * bits.z;
}

Place place_at(vec3 position, vec3 normal, bool is_seen) {
    if (trace.guide_address == uvec2(0)) return NOWHERE;
    if (LIGHT_KINDS == LIGHT_ENVIRONMENT && guide.is_plain != 0) return NOWHERE;
    vec3 lengths = abs(normal);
    uint axis = lengths.x == max3(lengths) ? 0 : lengths.y >= lengths.z ? 1 : 2;
    uint side = 2 * axis + uint((axis == 0 ? normal.x : axis == 1 ? normal.y : normal.z) < 0.0), cell = side;
    uvec3 point = grid_point(position);
    for (uint level = 0; level < LEVELS; level++) {
        uint child = guide.children[8 * cell + octant_of(point, level)];
        if (child == 0) break;
        cell = child;
    }
    return Place(cell, side, is_seen ? EAGERNESS_IN_VIEW : 1.0);
}

uint table_start(uint cell, uint table) {
    return (cell * TABLES + table) * (TABLE_ENTRIES + 1);
}

float chance_of_entry(uint cell, uint table, uint entry) {
    uint at = table_start(cell, table) + entry;
    return guide.cdfs[at + 1] - guide.cdfs[at];
}

// The place in a table, up to `count` steps after `first`, of the stretch that holds this running sum.
uint find_stretch(uint first, uint step, uint count, float sum) {
    for (uint left = count; left > 1; left -= left / 2) {
        if (guide.cdfs[first + left / 2 * step] <= sum) first += left / 2 * step;
    }
    return first;
}

float place_within(uint first, uint step, float sum) {
    return clamp((sum - guide.cdfs[first]) / (guide.cdfs[first + step] - guide.cdfs[first]), 0.0, 0.9999999);
}

// As `pick_entry` in model/lights.glsl.
uint draw_entry(uint cell, uint table, uint count, inout float u) {
    uint start = table_start(cell, table), found = find_stretch(start, 1, count, u);
    u = place_within(found, 1, u);
    return found - start;
}

// A table of directions is a square. That is drawn in to a disc, and the disc lifted to the hemisphere about the side's axis.
vec3 draw_direction(Place place, uint table, vec2 u) {
    uint start = table_start(place.cell, table), row = find_stretch(start, TABLE_SIDE, TABLE_SIDE, u.y);
    float sum = mix(guide.cdfs[row], guide.cdfs[row + TABLE_SIDE], u.x);
    uint found = find_stretch(row, 1, TABLE_SIDE, sum);
    // Kept off the entry's edge, where rounding would give the neighbour's density.
    vec2 within = clamp(vec2(place_within(found, 1, sum), place_within(row, TABLE_SIDE, u.y)), 0.0005, 0.9995);
    vec2 square = (vec2(found - row, (row - start) / TABLE_SIDE) + within) * (2.0 / float(TABLE_SIDE)) - 1.0;
    float radius = max(abs(square.x), abs(square.y));
    vec3 local = vec3(radius * normalize(square), sqrt(1.0 - radius * radius) * (place.side % 2 == 0 ? 1.0 : -1.0));
    return place.side < 2 ? local.zxy : place.side < 4 ? local.yzx : local;
}

// The entry that holds a direction, or NONE. `density` is the direction's if that entry were certain.
uint entry_of(uint side, vec3 direction, out float density) {
    vec3 local = side < 2 ? direction.yzx : side < 4 ? direction.zxy : direction;
    float cosine = side % 2 == 0 ? local.z : -local.z;
    float stretch = max(length(local.xy), 1e-9) / max(max(abs(local.x), abs(local.y)), 1e-9);
    density = 0.25 * float(TABLE_ENTRIES) * stretch * stretch * cosine;
    uvec2 at = uvec2(clamp((stretch * local.xy + 1.0) * (0.5 * float(TABLE_SIDE)), 0.0, float(TABLE_SIDE - 1)));
    return cosine > 0.0 ? at.y * TABLE_SIDE + at.x : NONE;
}

float density_in_table(Place place, uint table, vec3 direction) {
    float density;
    uint entry = entry_of(place.side, direction, density);
    return entry == NONE ? 0.0 : density * chance_of_entry(place.cell, table, entry);
}
