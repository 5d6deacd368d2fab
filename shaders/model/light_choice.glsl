// Chooses the light that a shadow ray aims at, by the guide where there is one. And gives the density of that choice
// for light that a bounce has found.

// Past the terminator no bounce competes, so what is drawn with a lower density than this fades, or it would sparkle.
const float FAINTEST_PEAK = 0.01;

struct ChosenLight {
    LightSample light;
    uint cluster;
    float past_terminator;  // its weight there
};

// A constant, if the scene has no other kind or not this one.
bool is_kind(uint kind, uint which) {
    return (LIGHT_KINDS & which) != 0 && (LIGHT_KINDS == which || kind == which);
}

float of_kind(vec3 values, uint kind) {
    return is_kind(kind, LIGHT_ENVIRONMENT) ? values.x : is_kind(kind, LIGHT_LAMPS) ? values.y : values.z;
}

uint kinds_where(bvec3 holds) {
    return LIGHT_KINDS & ((holds.x ? LIGHT_ENVIRONMENT : 0) | (holds.y ? LIGHT_LAMPS : 0) | (holds.z ? LIGHT_PUNCTUAL : 0));
}

// For each kind, the chance that it gets a shadow ray.
vec3 shadow_chances(Place place) {
    if (place.cell == NONE) return vec3(PEAKS, 1, 1);
    vec3 chances = guide.cells[place.cell].shadow_chances;
#ifdef LEARNING
    // Or a small pool of lamplight, which its large cell has found negligible, would never be found in a smaller one.
    chances.y = max(chances.y, 1.0 / EAGERNESS_IN_VIEW);
#endif
    return min(chances * place.eagerness, 1.0);
}

// Lays the chances end to end around a circle, so that the number of rays varies little. Gives how far `u` is past the start of each.
vec3 spread_over(vec3 chances, float u) {
    vec3 past = u - fract(vec3(0, chances.x, chances.x + chances.y));
    return min(past + vec3(lessThan(past, vec3(0))), 0.99999994);
}

float opening_share(Place place) {
    return place.cell == NONE ? 0.0 : PEAKS ? guide.cells[place.cell].opening_share : 1.0;
}

// `peak_density` is the direction's in the map's own tables.
float environment_density(Place place, vec3 direction, float peak_density) {
    float share = opening_share(place), chance = shadow_chances(place).x, density = (1.0 - share) * peak_density;
    if ((LIGHT_KINDS & LIGHT_ENVIRONMENT) != 0 && share * chance > 0.0) density += share * density_in_table(place, SKY_TABLE, direction);
    return chance * density;
}

// Aims at the map's peaks, or through the openings by which the place has seen the sky.
ChosenLight choose_environment(float chance, Place place, vec2 u) {
    float share = opening_share(place);
    bool is_opening = !PEAKS || u.x < share;
    vec3 direction, radiance;
    float peak_density;
    if (is_opening) {
        direction = draw_direction(place, SKY_TABLE, vec2(u.x / share, u.y));
        vec4 sky = environment(direction);
        radiance = sky.rgb;
        peak_density = sky.w;
    } else {
        LightSample peak = sample_peaks(vec2(min((u.x - share) / (1.0 - share), 0.9999999), u.y));
        direction = peak.direction;
        radiance = peak.value * peak.density;
        peak_density = peak.density;
    }
    float density = max(environment_density(place, direction, peak_density), 1e-30);
    // Only the peaks shine past the terminator, so that the picture does not depend on what has been learned.
    float past_terminator = is_opening ? 0.0 : density / (chance * (1.0 - share) * max(peak_density, FAINTEST_PEAK));
    return ChosenLight(LightSample(direction, FAR, radiance / density, density), NONE, past_terminator);
}

// The guide's table chooses a cluster, and the tree a light within it. With no guide, the tree does it all.
// `chance` is that of having come to this kind at all.
ChosenLight choose_light(uint kind, float chance, Place place, Surface surface, vec2 u) {
    if (is_kind(kind, LIGHT_ENVIRONMENT)) return choose_environment(chance, place, u);
    // A small chance has used up many of the number's bits.
    if (chance < exp2(-6.0)) u.x = unit_floats(uvec2(random_bits())).x;
    bool is_lamp = is_kind(kind, LIGHT_LAMPS);
    uint table = is_lamp ? LAMP_TABLE : PUNCTUAL_TABLE, cluster = 0, from = 0;
    if (LIGHT_TREES && place.cell != NONE) {
        cluster = draw_entry(place.cell, table, is_lamp ? scene.lamp_clusters : scene.punctual_clusters, u.x);
        chance *= chance_of_entry(place.cell, table, cluster);
        if (chance < exp2(-10.0)) u.x = unit_floats(uvec2(random_bits())).x;
        from = 1 + cluster;
    }
    // A bounce that hits a lamp no longer knows the normal that it left from, so for lamps that must not matter.
    vec3 normal = is_lamp || lets_light_through(surface) ? vec3(0) : surface.normal;
    LightNode leaf = descend(!is_lamp, from, Receiver(surface.position, normal), NONE, u.x, chance);

    LightSample light;
    if (LIGHT_TREES && leaf.child_count > 0) {
        // Lavapipe has cut the descent short.
        light = NO_LIGHT;
    } else if (is_lamp) {
        uint lamp = leaf.first + pick_entry(scene.lamp_cdfs, leaf.start, leaf.count, u.x);
        light = sample_lamp(scene.lamps.at[lamp], chance / leaf.power, surface.position, u);
    } else {
        light = punctual_light(leaf.first, surface.position);
        light.value /= chance;
    }
    return ChosenLight(light, cluster, 1.0);
}

LampName name_of(PlacedTriangle triangle) {
    uint placement = INSTANCES && triangle.instance != NONE ? scene.instances.at[triangle.instance].placement : 0, first = 0;
    for (uint left = scene.lamp_count; left > 1; left -= left / 2) {
        LampName name = scene.lamp_names.at[first + left / 2];
        if (name.placement < placement || (name.placement == placement && name.triangle <= triangle.id)) first += left / 2;
    }
    return scene.lamp_names.at[first];
}

// The chance that a shadow ray from there was aimed at this lamp, over the lamp's share of the power.
float favour_of(PlacedTriangle triangle, Place place, vec3 from, out uint cluster) {
    float chance = shadow_chances(place).y, unused = 0.0;
    cluster = 0;
    if (!LIGHT_TREES) return chance;
    LampName name = name_of(triangle);
    cluster = name.cluster;
    if (place.cell != NONE) chance *= chance_of_entry(place.cell, LAMP_TABLE, cluster);
    LightNode leaf = descend(false, place.cell == NONE ? 0 : 1 + cluster, Receiver(from, vec3(0)), name.lamp, unused, chance);
    return chance / leaf.power;
}
