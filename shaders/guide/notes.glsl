// The notes that a path takes for the guide. In the picture's own paths they are compiled away.
//
// Tallies are whole numbers, whose sum does not depend on the order of the atomic additions. So learning repeats bit for bit.

#ifdef LEARNING
#include "guide/tallies.glsl"

// The bounce that the light which is found next belongs to.
struct Visit {
    Place place;
    float to_white;  // from the light that reaches the camera, to what a white surface there would reflect
    uint bounce_entry;
    float bounce_diffuse;  // its `diffuse_share`
};

const Visit NO_VISIT = Visit(NOWHERE, 0.0, NONE, 0.0);
Visit visit, visit_before;

uint rounded_at_random(float value) {
    return uint(value + unit_floats(uvec2(random_bits())).x);
}

uint tally_of(Visit at, float light) {
    float white = light * at.to_white, unit = guide.notebooks[at.place.cell].unit;
    if (!(white > 0.0 && white < FAR)) return 0;
    // Light that does not fit tells the next round which unit to count in. With no unit yet, none fits.
    if (!(white < MOST_IN_A_TALLY * unit)) atomicMax(guide.notebooks[at.place.cell].brightest, floatBitsToUint(white));
    return unit > 0.0 ? rounded_at_random(min(white / unit, MOST_IN_A_TALLY)) : 0;
}

void note(Visit at, uint table, uint entry, float light) {
    if (at.place.cell == NONE || entry == NONE || light == 0.0 || traversal_cut_short) return;
    uint tally = tally_of(at, light);
    atomicAdd(guide.tallies[first_entry(at.place.cell, table) + entry], tally);
    float relative = float(tally) / USUAL_IN_A_TALLY;
    atomicAdd(guide.notebooks[at.place.cell].square_tallies[table], rounded_at_random(relative * relative));
}

// The tables of directions learn only what is reflected diffusely. The rest depends on where the surface is seen from.
float diffuse_share(Bsdf bsdf, vec3 direction) {
    if (!GLOSS) return 1.0;
    float diffuse = average(bsdf.diffuse) * max(dot(direction, bsdf.diffuse_normal), 0.0) / PI;
    return min(diffuse / max(average(evaluate_bsdf(bsdf, direction).rgb), 1e-30), 1.0);
}

void note_bounce_of(Visit at, float light) {
    if (at.place.cell == NONE || light == 0.0) return;
    atomicAdd(guide.notebooks[at.place.cell].bounce_tally, tally_of(at, light));
    note(at, BOUNCE_TABLE, at.bounce_entry, at.bounce_diffuse * light);
}

// `reflected` is the share of a white surface's light there that would reach the camera.
void note_arrival(Place place, vec3 position, vec3 reflected) {
    visit_before = visit;
    visit = Visit(place, 1.0 / max(average(reflected), 1e-30), NONE, 0.0);
    if (place.cell == NONE) return;
    uint level = guide.notebooks[place.cell].level;
    uint earlier = atomicAdd(guide.notebooks[place.cell].visits[octant_of(grid_point(position), level)], 1);
    if (earlier + 1 == visits_to_split(level)) atomicAdd(guide.children_wanted, 1);
}

// The bounce that led here is credited with the direct light, and with what bounces from here usually find. That is far less
// noisy than what this one path goes on to find (Dahm and Keller, "Learning Light Transport the Reinforced Way", 2017).
void note_departure(vec3 direct, Bsdf bsdf, vec3 direction) {
    float usual = visit.place.cell == NONE ? 0.0 : guide.cells[visit.place.cell].bounced / visit.to_white, unused;
    note_bounce_of(visit_before, average(direct) + usual);
    visit.bounce_entry = entry_of(visit.place.side, direction, unused);
    visit.bounce_diffuse = diffuse_share(bsdf, direction);
}

void note_bounce(vec3 light) {
    note_bounce_of(visit, average(light));
}

void note_cluster(uint kind, uint cluster, vec3 light) {
    note(visit, kind == LIGHT_LAMPS ? LAMP_TABLE : PUNCTUAL_TABLE, cluster, average(light));
}

// Light that the map's own tables find far more often than a bounce does is left to those.
void note_environment(vec3 direction, vec3 light, float diffuse) {
    if (visit.place.cell == NONE || light == vec3(0)) return;
    float unused, peak_share = PEAKS ? mis_weight(environment(direction).w + 1e-9, 1.0) : 0.0;
    if (PEAKS) atomicAdd(guide.notebooks[visit.place.cell].peak_tally, tally_of(visit, peak_share * average(light)));
    note(visit, SKY_TABLE, entry_of(visit.place.side, direction, unused), diffuse * (1.0 - peak_share) * average(light));
}

void note_sky_of_bounce(vec3 direction, vec3 light) {
    note_environment(direction, light, visit.bounce_diffuse);
}

void note_shadow_ray(uint kind, uint cluster, Bsdf bsdf, vec3 direction, vec3 light) {
    if (kind == LIGHT_ENVIRONMENT) note_environment(direction, light, diffuse_share(bsdf, direction));
    else note_cluster(kind, cluster, light);
}
#else
void note_arrival(Place place, vec3 position, vec3 reflected) {}
void note_departure(vec3 direct, Bsdf bsdf, vec3 direction) {}
void note_bounce(vec3 light) {}
void note_cluster(uint kind, uint cluster, vec3 light) {}
void note_sky_of_bounce(vec3 direction, vec3 light) {}
void note_shadow_ray(uint kind, uint cluster, Bsdf bsdf, vec3 direction, vec3 light) {}
#endif
