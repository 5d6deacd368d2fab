// The GGX microfacet distribution, with height-correlated Smith shadowing.

// A mirror is GGX this narrow, so that it needs no case of its own.
const float LEAST_ALPHA = 4e-4;

float ggx_alpha(float roughness) {
    return max(roughness * roughness, LEAST_ALPHA);
}

// How a surface's facets are spread: by `alpha` all round or, if it is brushed, further along its tangent.
struct Facets {
    vec3 normal;
    float alpha;
    vec3 tangent;
    float alpha_along;
};

Facets round_facets(vec3 normal, float alpha) {
    return Facets(normal, alpha, vec3(0), alpha);
}

bool are_brushed(Facets facets) {
    return ANISOTROPY && facets.alpha_along != facets.alpha;
}

float ggx_d(Facets facets, vec3 facet) {
    // The sine comes from a cross product, since 1 - cosine^2 has no digits left near a mirror's peak.
    vec3 sine = cross(facets.normal, facet);
    float cosine = dot(facets.normal, facet);
    if (are_brushed(facets)) {
        vec3 slope = vec3(dot(facet, facets.tangent) / facets.alpha_along, dot(sine, facets.tangent) / facets.alpha, cosine);
        return 1.0 / (PI * facets.alpha * facets.alpha_along * dot(slope, slope) * dot(slope, slope));
    }
    float spread = dot(sine, sine) / facets.alpha + facets.alpha * cosine * cosine;
    return 1.0 / (PI * spread * spread);
}

// A direction with its cosine to the normal, and that cosine times (1 + 2 Lambda).
struct Slant {
    float cosine;
    float stretch;
};

Slant slant_of(Facets facets, vec3 direction) {
    float cosine = clamp(abs(dot(direction, facets.normal)), 1e-6, 1.0), squared = facets.alpha * facets.alpha;
    float along = ANISOTROPY ? dot(direction, facets.tangent) : 0.0;
    float brushing = ANISOTROPY ? (facets.alpha_along * facets.alpha_along - squared) * along * along : 0.0;
    return Slant(cosine, sqrt(mix(squared, 1.0, cosine * cosine) + brushing));
}

// x is the density of `facet` among the facets that the eye sees, over its cosine with the eye's direction.
// y is the same for those of them that the light reaches too: x times G2 / G1.
vec2 ggx_visible(Facets facets, vec3 facet, vec3 towards_eye, vec3 towards_light) {
    Slant eye = slant_of(facets, towards_eye), light = slant_of(facets, towards_light);
    float d = 2.0 * ggx_d(facets, facet);
    return vec2(d / (eye.cosine + eye.stretch), d * light.cosine / (light.cosine * eye.stretch + eye.cosine * light.stretch));
}

// Duff et al., "Building an Orthonormal Basis, Revisited" (2017).
mat3 basis_around(vec3 n) {
    float side = n.z < 0.0 ? -1.0 : 1.0, a = -1.0 / (side + n.z), b = n.x * n.y * a;
    return mat3(vec3(1.0 + side * n.x * n.x * a, side * b, -side * n.x), vec3(b, side + n.y * n.y * a, -n.y), n);
}

// Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps" (2023).
vec3 ggx_sample_facet(Facets facets, vec3 towards_eye, vec2 u) {
    mat3 basis = basis_around(facets.normal);
    if (are_brushed(facets)) basis = mat3(facets.tangent, cross(facets.normal, facets.tangent), facets.normal);
    vec3 scale = vec3(ANISOTROPY ? facets.alpha_along : facets.alpha, facets.alpha, 1);
    vec3 stretched = normalize(scale * (towards_eye * basis));
    vec3 cap = on_sphere(vec2(0.5 * u.x * (1.0 + stretched.z), u.y));
    return basis * normalize(scale * (cap + stretched) + vec3(0, 0, 1e-9));
}
