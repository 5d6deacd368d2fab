// Next-event estimation: the light that reaches a surface straight from the lights.

// Passing a pane spends no segment, so it needs a bound of its own.
const uint MOST_PANES = 64;
// Light that meets a triangle at a smaller cosine than this could be shadowed by the mesh's own facets.
const float GRAZING = 0.2;

// A shadow ray may be skipped if its BSDF is below this share of the surface's albedo. A matte one's is up to 1 / PI.
const float FAINT = 0.005;

// Where the light is behind the triangle, but not behind the curved surface that the triangle stands for.
bool is_past_terminator(Surface surface, vec3 direction) {
    return VERTICES && surface.bulge > 0.0 && !lets_light_through(surface)
        && dot(direction, surface.normal) <= 0.0 && dot(direction, surface.smooth_normal) > 0.0;
}

// How much of a light sample gets to the surface. A pane bends nothing, so shadow rays cross it. No path can hit a
// punctual light, so for those they cross all other glass too, as if that bent nothing either.
vec3 transmittance(Surface surface, LightSample light, bool is_punctual) {
    Ray ray = leave(surface, light.direction);
    PlacedTriangle start = surface.triangle;
    uvec4 media = media_towards(surface, light.direction);
    float cosine = dot(light.direction, surface.normal);
    bool is_past = is_past_terminator(surface, light.direction);
    if (VERTICES && (cosine > 0.0 || is_past)) {
        // A grazing ray starts from the curved surface, or the shadow's edge would follow the triangles.
        ray.origin = surface.position + (surface.offset + surface.bulge * clamp(1.0 - cosine / GRAZING, 0.0, 1.0)) * surface.normal;
        if (is_past) start = NO_TRIANGLE;
        if (VOLUMES) media = surface.near_media;
    }

    if (distance_to_floor(ray) < light.distance) return vec3(0);

    uint passable = !TRANSMISSION ? 0 : is_punctual ? MATERIAL_GLASS : MATERIAL_MAY_BE_PANE;
    Query query = Query(FOR_SHADOW, passable, CUTOUTS ? random_bits() : 0);
    vec3 share = vec3(1), end = surface.position + min(light.distance, 1e18) * light.direction;
    for (uint panes = 0; panes <= MOST_PANES; panes++) {
        // The origin has been moved off its surface, so aim again, or the ray could hit the lamp itself.
        float t_max = FAR;
        if (light.distance < FAR) {
            t_max = dot(end - ray.origin, light.direction) > 0.0 ? length(end - ray.origin) : 0.0;
            ray.direction = unit_or(end - ray.origin, light.direction);
        }
        Hit hit = intersect(ray, t_max, start, query);
        if (hit.triangle == NONE) return share * travel(media, ray, t_max);
        if (!shadows_cross_glass() || (scene.materials.at[triangle_at(hit.triangle).material].flags & passable) == 0) break;

        Surface glass = surface_at(hit, ray);
        share *= arrive(glass, media, ray, hit.t);
        Bsdf bsdf = bsdf_at(glass, -ray.direction);
        share *= is_punctual ? bsdf.passing : bsdf.straight;
        if (max3(share) == 0.0) break;
        media = media_towards(glass, ray.direction);
        ray = leave(glass, ray.direction);
        start = glass.triangle;
    }
    return vec3(0);
}

// One shadow ray for each kind of light that the scene has. With `glass_was_crossed`, an earlier shadow ray
// of this path has already brought the punctual light that comes through this surface's glass.
// `without_model` gets what the same rays would bring if there were no model, and so none of its lamps.
vec3 direct_light(Surface surface, Bsdf bsdf, bool glass_was_crossed, out vec3 without_model) {
    vec3 sum = without_model = vec3(0);
    for (uint kinds = LIGHT_KINDS; kinds != 0; kinds &= kinds - 1) {
        uint kind = kinds & -kinds;
        bool is_punctual = (LIGHT_KINDS & LIGHT_PUNCTUAL) != 0 && kind == LIGHT_PUNCTUAL;
        LightSample light = sample_light(kind, surface, random2());

        Bsdf lit = bsdf;
        bool is_past = is_past_terminator(surface, light.direction);
        if (is_past) lit.geometric_normal = surface.smooth_normal;
        if (is_punctual && glass_was_crossed) lit.thin = lit.tint = vec3(0);
        vec4 scattered = evaluate_bsdf(lit, light.direction);
        // No bounce goes past the terminator, so none competes there.
        vec3 share = scattered.rgb * mis_weight(light.density, is_past ? 0.0 : scattered.w);
        if (GLOSS) {
            // Russian roulette: off its peak, a smooth surface takes so little from a light that most rays can be spared.
            float survival = min(max3(share) / max(FAINT * bsdf.albedo, 1e-30), 1.0);
            share = unit_floats(uvec2(random_bits())).x < survival ? share / survival : vec3(0);
        }
        vec3 value = share * light.value;
        if (max3(value) > 0.0) sum += value * transmittance(surface, light, is_punctual);
        if (kind != LIGHT_LAMPS) without_model += value;
    }
    return sum;
}
