// What each lobe scatters in all, from the tables of src/scene/albedo.rs.

// GGX with Schlick's Fresnel reflects f0 * x + f90 * y. z is x + y averaged over all directions, and w is
// what the sheen lobe reflects.
vec4 albedos(float cosine, float roughness) {
    const int SIDE = int(ALBEDO_SIDE);
    vec2 position = vec2(sqrt(cosine), roughness) * float(SIDE - 1);
    ivec2 first = clamp(ivec2(position), 0, SIDE - 2);
    vec2 weight = position - vec2(first);
    int index = first.y * SIDE + first.x;
    return mix(mix(scene.albedo_table.at[index], scene.albedo_table.at[index + 1], weight.x),
               mix(scene.albedo_table.at[index + SIDE], scene.albedo_table.at[index + SIDE + 1], weight.x), weight.y);
}

// Linear along each axis of a table whose first axis runs fastest. Each coordinate goes from 0 to 1.
vec2 interpolate_table(Pairs table, int axes, ivec4 sides, vec4 coordinates) {
    vec4 position = clamp(coordinates, 0.0, 1.0) * vec4(sides - 1);
    ivec4 first = clamp(ivec4(position), ivec4(0), max(sides - 2, 0));
    vec2 sum = vec2(0);
    for (int corner = 0; corner < 1 << axes; corner++) {
        ivec4 at = first + ((ivec4(corner) >> ivec4(0, 1, 2, 3)) & 1);
        vec4 weights = 1.0 - abs(position - vec4(at));
        sum += weights.x * weights.y * weights.z * weights.w * table.at[at.x + sides.x * (at.y + sides.y * (at.z + sides.z * at.w))];
    }
    return sum;
}

// The x and y of `albedos` for brushed facets. `along` is the cosine of the eye's azimuth from the tangent.
vec2 brushed_albedos(float cosine, float along, float roughness, float anisotropy) {
    ivec4 sides = ivec4(BRUSHED_COSINES, BRUSHED_AZIMUTHS, BRUSHED_ROUGHNESSES, BRUSHED_STRENGTHS);
    return interpolate_table(scene.brushed_table, 4, sides, vec4(sqrt(cosine), abs(along), roughness, anisotropy));
}

// What the boundary of a volume reflects and refracts together.
float glass_albedo(float cosine, float roughness, float eta, float specular) {
    float contrast = sign(eta - 1.0) * sqrt(abs(eta - 1.0) / (eta + 1.0));
    ivec4 sides = ivec4(GLASS_COSINES, GLASS_ROUGHNESSES, GLASS_ETAS, 1);
    vec2 ends = interpolate_table(scene.glass_table, 3, sides, vec4(sqrt(cosine), roughness, 0.5 + contrast / 1.6, 0));
    return mix(ends.y, ends.x, specular);
}

// The factor that gives back the light which bounces between facets more than once: Turquin's scaling
// (2019), tinted as in Kulla and Conty (2017).
vec3 multiple_scattering(vec4 albedo, vec3 f0, vec3 f90) {
    vec3 fresnel = f0 + (f90 - f0) / 21.0;
    return 1.0 + fresnel * albedo.z / (1.0 - fresnel * (1.0 - albedo.z)) * (1.0 / (albedo.x + albedo.y) - 1.0);
}
