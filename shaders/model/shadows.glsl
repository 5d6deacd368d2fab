// Next-event estimation: the light that reaches a surface straight from the lights.

// Passing a pane spends no segment, so it needs a bound of its own.
const uint MOST_PANES = 64;
// Light that meets a triangle at a smaller cosine than this could be shadowed by the mesh's own facets.
const float GRAZING = 0.2;

// A shadow ray may be skipped if its BSDF is below this share of the surface's albedo. A matte one's is up to 1 / PI.
const float FAINT = 0.005;
// The same if it would bring less than this share of what a bounce usually finds.
const float DIM = 0.25;

// Where the light is behind the triangle, but not behind the curved surface that the triangle stands for.
bool is_past_terminator(Surface surface, vec3 direction) {
    return VERTICES && surface.bulge > 0.0 && !lets_light_through(surface)
        && dot(direction, surface.normal) <= 0.0 && dot(direction, surface.smooth_normal) > 0.0;
}

struct ShadowRay {
    Ray ray;
    float t_max;
    PlacedTriangle start;
    Query query;
    uvec4 media;
    vec3 light;  // that it brings to the camera if nothing is in its way
};

// Points a ray, whose origin has been moved off its surface, at its end again. Or it could hit the lamp itself.
void aim(inout ShadowRay shadow, vec3 end) {
    if (shadow.t_max == FAR) return;
    vec3 way = end - shadow.ray.origin;
    shadow.t_max = dot(way, shadow.ray.direction) > 0.0 ? length(way) : 0.0;
    shadow.ray.direction = unit_or(way, shadow.ray.direction);
}

// A pane bends nothing, so shadow rays cross it. No path can hit a punctual light, so for those they cross all other
// glass too, as if that bent nothing either.
ShadowRay shadow_ray(Surface surface, LightSample light, bool is_punctual, vec3 brought) {
    uint passable = !TRANSMISSION ? 0 : is_punctual ? MATERIAL_GLASS : MATERIAL_MAY_BE_PANE;
    Query query = Query(FOR_SHADOW, passable, CUTOUTS ? random_bits() : 0);
    uvec4 media = media_towards(surface, light.direction);
    ShadowRay shadow = ShadowRay(leave(surface, light.direction), light.distance, surface.triangle, query, media, brought);
    float cosine = dot(light.direction, surface.normal);
    bool is_past = is_past_terminator(surface, light.direction);
    if (VERTICES && (cosine > 0.0 || is_past)) {
        // A grazing ray starts from the curved surface, or the shadow's edge would follow the triangles.
        shadow.ray.origin = surface.position + (surface.offset + surface.bulge * clamp(1.0 - cosine / GRAZING, 0.0, 1.0)) * surface.normal;
        if (is_past) shadow.start = NO_TRIANGLE;
        if (VOLUMES) shadow.media = surface.near_media;
    }
    if (distance_to_floor(shadow.ray) < light.distance) shadow.light = vec3(0);
    aim(shadow, surface.position + min(light.distance, 1e18) * light.direction);
    return shadow;
}

// What a shadow ray that meets no triangle brings.
vec3 light_in_the_clear(ShadowRay shadow) {
    return shadow.light * travel(shadow.media, shadow.ray, shadow.t_max);
}

vec3 trace_shadow(ShadowRay shadow) {
    vec3 end = shadow.ray.origin + min(shadow.t_max, 1e18) * shadow.ray.direction;
    for (uint panes = 0; panes <= MOST_PANES; panes++) {
        Hit hit = intersect(shadow.ray, shadow.t_max, shadow.start, shadow.query);
        if (hit.triangle == NONE) return light_in_the_clear(shadow);
        if (ends_search(shadow.query, triangle_at(hit.triangle).material)) break;

        Surface glass = surface_at(hit, shadow.ray);
        shadow.light *= arrive(glass, shadow.media, shadow.ray, hit.t);
        Bsdf bsdf = bsdf_at(glass, -shadow.ray.direction);
        shadow.light *= shadow.query.passable == MATERIAL_GLASS ? bsdf.passing : bsdf.straight;
        if (max3(shadow.light) == 0.0) break;
        shadow.media = media_towards(glass, shadow.ray.direction);
        shadow.ray = leave(glass, shadow.ray.direction);
        shadow.start = glass.triangle;
        aim(shadow, end);
    }
    return vec3(0);
}

// Then the loop over the kinds is compiled away.
const bool HAS_ONE_KIND = (LIGHT_KINDS & (LIGHT_KINDS - 1)) == 0;

// With glossy materials, few of a subgroup's lanes have a shadow ray at any one time, and the others would wait for
// them. So that ray waits instead, for joint_walk.glsl. Among matte ones, or with several such rays, it would not pay.
#ifdef HAS_JOINT_WALK
const bool SHADOWS_WAIT = GLOSS ? HAS_ONE_KIND : false;
#else
const bool SHADOWS_WAIT = false;
#endif

ShadowRay waiting_shadow;
bool shadow_waits = false;

// What the surface sends on of a chosen light, if nothing is in the way. With `glass_was_crossed`, an earlier shadow ray
// of this path has already brought the punctual light that comes through this surface's glass.
vec3 light_scattered(Surface surface, Bsdf bsdf, Place place, ChosenLight chosen, bool glass_was_crossed) {
    LightSample light = chosen.light;
    Bsdf lit = bsdf;
    bool is_past = is_past_terminator(surface, light.direction);
    if (is_past) lit.geometric_normal = surface.smooth_normal;
    if (glass_was_crossed) lit.thin = lit.tint = vec3(0);
    vec4 scattered = evaluate_bsdf(lit, light.direction);
    // No bounce goes past the terminator, so none competes there.
    float weight = is_past ? chosen.past_terminator : mis_weight(light.density, bounce_density(place, bsdf, light.direction, scattered.w));
    vec3 share = scattered.rgb * weight;
    if (GLOSS) {
        // Russian roulette: off its peak, a smooth surface takes so little from a light that most rays can be spared.
        float survival = min(max3(share) / max(FAINT * bsdf.albedo, 1e-30), 1.0);
        // So can those to a light that is dim here, such as a car's tail lamp by day.
        float usual = place.cell == NONE || CLAMP ? 0.0 : bsdf.albedo * guide.cells[place.cell].bounced;
        survival = min(survival, max3(share * light.value) / max(DIM * usual, 1e-30));
        share = unit_floats(uvec2(random_bits())).x < survival ? share / survival : vec3(0);
    }
    return share * light.value;
}

// At most one shadow ray for each kind of light that the scene has. Returns what those that do not wait bring.
// `without_model` gets what the same rays would bring if there were no model, and so none of its lamps.
vec3 direct_light(Surface surface, Bsdf bsdf, Place place, vec3 throughput, bool glass_was_crossed, out vec3 without_model) {
    vec3 sum = without_model = vec3(0);
    if (LIGHT_KINDS == 0) return sum;
    vec2 u = random2();
    vec3 chances = shadow_chances(place), places_in_chances = spread_over(chances, u.x);
    uint kinds = kinds_where(lessThan(places_in_chances, chances));
    do {
        uint kind = kinds & -kinds;
        kinds -= kind;
        bool is_punctual = is_kind(kind, LIGHT_PUNCTUAL);
        ChosenLight chosen = ChosenLight(NO_LIGHT, NONE, 0.0);
        vec3 value = vec3(0);
        if (kind != 0) {
            float chance = of_kind(chances, kind);
            chosen = choose_light(kind, chance, place, surface, vec2(min(of_kind(places_in_chances, kind) / chance, 0.9999999), u.y));
            value = light_scattered(surface, bsdf, place, chosen, is_punctual && glass_was_crossed);
        }
        if (kind != LIGHT_LAMPS) without_model += value;
        ShadowRay shadow = shadow_ray(surface, chosen.light, is_punctual, throughput * value);
        // This stands outside the other conditions, each of which would keep registers during the walk.
        if (max3(shadow.light) > 0.0) {
            if (SHADOWS_WAIT) {
                waiting_shadow = shadow;
                shadow_waits = true;
            } else {
                vec3 brought = trace_shadow(shadow);
                note_shadow_ray(kind, chosen.cluster, bsdf, chosen.light.direction, brought);
                sum += brought;
            }
        }
    } while (!HAS_ONE_KIND && kinds != 0);
    return sum;
}
