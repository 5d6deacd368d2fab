// The light that comes from the environment, from a lamp (an emissive triangle), and from a punctual light.

struct LightSample {
    vec3 direction;
    float distance;
    vec3 value;     // the radiance over the density of having drawn it
    float density;  // for weighing against the BSDF, which cannot hit a light whose density is FAR
};

const LightSample NO_LIGHT = LightSample(vec3(0, 1, 0), FAR, vec3(0), FAR);

// Veach's power heuristic: the share of a contribution that goes to the strategy with the first density.
float mis_weight(float own, float other) {
    float ratio = min(other / own, 1e18);
    return 1.0 / (1.0 + ratio * ratio);
}

// The entry of a table of `count` running sums, after a leading zero, that `u` falls in. `u` becomes
// the position within that entry, so that evenly spread numbers stay evenly spread.
uint pick_entry(Floats table, uint start, uint count, inout float u) {
    uint entry = 0;
    for (uint left = count; left > 1; left -= left / 2) {
        if (table.at[start + entry + left / 2] <= u) entry += left / 2;
    }
    float low = table.at[start + entry];
    u = min((u - low) / (table.at[start + entry + 1] - low), 0.9999999);
    return entry;
}

// The radiance at a position on the map, and in w the density for a direction with that sine.
vec4 environment_at(vec2 uv, float sine) {
    ivec2 size = scene.environment_size;
    vec2 position = uv * vec2(size) - 0.5, weight = fract(position);
    ivec2 first = clamp(ivec2(floor(position)), ivec2(-1), size - 1);
    ivec2 columns = ivec2(first.x < 0 ? size.x - 1 : first.x, first.x + 1 < size.x ? first.x + 1 : 0);
    ivec2 rows = clamp(first.y + ivec2(0, 1), 0, size.y - 1) * size.x;
    vec4 value = mix(mix(scene.environment.at[rows.x + columns.x], scene.environment.at[rows.x + columns.y], weight.x),
                     mix(scene.environment.at[rows.y + columns.x], scene.environment.at[rows.y + columns.y], weight.x), weight.y);
    return vec4(scene.environment_strength * value.rgb, value.w / (2.0 * PI * PI * max(sine, 1e-6)));
}

vec4 environment(vec3 direction) {
    if (!ENVIRONMENT_MAP) return vec4(vec3(scene.environment_strength), 0);
    float sine = length(direction.xz), turns = sine > 0.0 ? atan(direction.z, direction.x) / (2.0 * PI) : 0.0;
    return environment_at(vec2(fract(turns + 0.5 + scene.environment_turns), atan(sine, direction.y) / PI), sine);
}

// A direction towards what stands out in the map.
LightSample sample_peaks(vec2 u) {
    uvec2 size = uvec2(scene.environment_size);
    uint row = pick_entry(scene.environment_cdfs, 0, size.y, u.y);
    uint column = pick_entry(scene.environment_cdfs, size.y + 1 + row * (size.x + 1), size.x, u.x);
    // A tent about the texel makes the density as smooth as the filtered radiance, which matters for a sun of few texels.
    vec2 tent = sign(u - 0.5) * (1.0 - sqrt(1.0 - abs(2.0 * u - 1.0)));
    vec2 uv = (vec2(column, row) + 0.5 + tent) / vec2(size);
    // What would lie beyond a pole is folded back, as the filter repeats the last row there.
    uv = vec2(fract(uv.x), 1.0 - abs(1.0 - abs(uv.y)));
    float around = 2.0 * PI * (fract(uv.x - scene.environment_turns) - 0.5), sine = sin(PI * uv.y);
    vec4 light = environment_at(uv, sine);
    if (light.w <= 0.0) return NO_LIGHT;
    return LightSample(normalize(vec3(sine * cos(around), cos(PI * uv.y), sine * sin(around))), FAR, light.rgb / light.w, light.w);
}

// The density, over directions, of drawing a point on a lamp by its power.
float lamp_density(PackedMaterial material, float distance, float cosine) {
    return material.lamp_density * distance * distance / max(abs(cosine), 1e-9);
}

// A point on a lamp. `favour` is the lamp's chance of being drawn, over its share of the power.
LightSample sample_lamp(Triangle lamp, float favour, vec3 from, vec2 u) {
    vec3 weights = vec3(1.0 - sqrt(u.x), sqrt(u.x) * vec2(1.0 - u.y, u.y));
    vec3 ab = lamp.b - lamp.a, ac = lamp.c - lamp.a, point = lamp.a + (weights.y * ab + weights.z * ac);
    vec3 normal = unit_or(cross(ab, ac), vec3(0)) * (lamp.id != 0 ? -1.0 : 1.0);
    PackedMaterial material = scene.materials.at[lamp.material];

    float distance = length(point - from);
    vec3 direction = (point - from) / max(distance, 1e-30), emission = material.emission;
    float cosine = (material.flags & MATERIAL_DOUBLE_SIDED) != 0 ? abs(dot(direction, normal)) : -dot(direction, normal);
    if (cosine < 1e-6) return NO_LIGHT;
    if (TEXTURES && material.emission_texture != NONE) {
        emission *= look_up(scene.textures.at[material.emission_texture], interpolate(lamp.corners, weights).uvs).rgb;
    }
    if (LAYERS && TEXTURES && material.clearcoat_texture != NONE) {
        material.clearcoat *= look_up(scene.textures.at[material.clearcoat_texture], interpolate(lamp.corners, weights).uvs).r;
    }
    emission *= through_coat(material.clearcoat, cosine);
    float density = favour * lamp_density(material, distance, cosine);
    // The shadow ray stops short by the rounding errors of its two ends, seen along the ray.
    float error = exp2(-19.0) * (max3(abs(point)) + max3(abs(ab) + abs(ac)) + distance);
    return LightSample(direction, distance - error / cosine, emission * coverage(lamp, weights) / density, density);
}

// What a light's cone and range leave of it.
float share_within_reach(PackedLight light, vec3 point) {
    if (light.directional != 0) return 1.0;
    float distance = max(length(light.position - point), 1e-15), share_of_range = distance * light.inverse_range;
    float cone = clamp(light.cone_offset - light.cone_scale * dot(light.direction, (light.position - point) / distance), 0.0, 1.0);
    return cone * cone * max(1.0 - share_of_range * share_of_range * share_of_range * share_of_range, 0.0);
}

LightSample punctual_light(uint index, vec3 from) {
    PackedLight light = scene.lights.at[index];
    vec3 intensity = light.intensity * scene.light_strength;
    if (light.directional != 0) return LightSample(-light.direction, FAR, intensity, FAR);
    float distance = max(length(light.position - from), 1e-15), falloff = share_within_reach(light, from) / (distance * distance);
    vec3 direction = (light.position - from) / distance;
    return LightSample(direction, distance * (1.0 - exp2(-14.0)), intensity * falloff, FAR);
}
