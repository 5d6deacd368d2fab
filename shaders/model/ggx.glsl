// The GGX microfacet distribution, with height-correlated Smith shadowing.

// A mirror is GGX this narrow, so that it needs no case of its own.
float ggx_alpha(float roughness) {
    return max(roughness * roughness, 4e-4);
}

float ggx_d(vec3 normal, vec3 facet, float alpha) {
    // The sine comes from a cross product, since 1 - cosine^2 has no digits left near a mirror's peak.
    vec3 sine = cross(normal, facet);
    float cosine = dot(normal, facet), spread = dot(sine, sine) / alpha + alpha * cosine * cosine;
    return 1.0 / (PI * spread * spread);
}

// The cosine times (1 + 2 Lambda).
float ggx_stretch(float cosine, float alpha) {
    return sqrt(mix(alpha * alpha, 1.0, cosine * cosine));
}

// The density of `facet` among the facets seen from a direction, over its cosine with that direction.
float ggx_visible(vec3 normal, vec3 facet, float cos_out, float alpha) {
    return 2.0 * ggx_d(normal, facet, alpha) / (cos_out + ggx_stretch(cos_out, alpha));
}

// The share of those facets that the light also reaches: G2 / G1.
float ggx_unshadowed(float cos_out, float cos_in, float alpha) {
    float stretch_out = ggx_stretch(cos_out, alpha);
    return cos_in * (cos_out + stretch_out) / (cos_in * stretch_out + cos_out * ggx_stretch(cos_in, alpha));
}

// Duff et al., "Building an Orthonormal Basis, Revisited" (2017).
mat3 basis_around(vec3 n) {
    float side = n.z < 0.0 ? -1.0 : 1.0, a = -1.0 / (side + n.z), b = n.x * n.y * a;
    return mat3(vec3(1.0 + side * n.x * n.x * a, side * b, -side * n.x), vec3(b, side + n.y * n.y * a, -n.y), n);
}

// Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps" (2023).
vec3 ggx_sample_facet(vec3 normal, vec3 towards_eye, float alpha, vec2 u) {
    mat3 basis = basis_around(normal);
    vec3 scale = vec3(alpha, alpha, 1), stretched = normalize(scale * (towards_eye * basis));
    vec3 cap = on_sphere(vec2(0.5 * u.x * (1.0 + stretched.z), u.y));
    return basis * normalize(scale * (cap + stretched) + vec3(0, 0, 1e-9));
}

// What a lobe reflects in all, from the table of src/scene/albedo.rs. GGX with Schlick's Fresnel gives
// f0 * x + f90 * y. z is x + y averaged over all directions, and w is the sheen lobe's.
vec4 albedos(float cosine, float roughness) {
    const int SIDE = 32;
    vec2 position = vec2(sqrt(cosine), roughness) * float(SIDE - 1);
    ivec2 first = clamp(ivec2(position), 0, SIDE - 2);
    vec2 weight = position - vec2(first);
    int index = first.y * SIDE + first.x;
    return mix(mix(scene.albedo_table.at[index], scene.albedo_table.at[index + 1], weight.x),
               mix(scene.albedo_table.at[index + SIDE], scene.albedo_table.at[index + SIDE + 1], weight.x), weight.y);
}

// The factor that gives back the light which bounces between facets more than once: Turquin's scaling
// (2019), tinted as in Kulla and Conty (2017).
vec3 multiple_scattering(vec4 albedo, vec3 f0, float f90) {
    vec3 fresnel = f0 + (f90 - f0) / 21.0;
    return 1.0 + fresnel * albedo.z / (1.0 - fresnel * (1.0 - albedo.z)) * (1.0 / (albedo.x + albedo.y) - 1.0);
}
