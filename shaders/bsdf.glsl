// glTF's material as a sum of lobes. Each layer passes on only what it does not reflect, so the sum
// never gains light. Directions point away from the surface.

#include "ggx.glsl"

struct Bsdf {
    vec3 towards_eye;
    vec3 geometric_normal;
    vec3 diffuse_normal;
    vec3 normal;  // for the GGX lobes
    float cos_out;
    float alpha;
    vec3 diffuse;
    vec3 f0;  // the GGX reflection of metal and dielectric together
    vec3 f90;
    vec3 thin;      // the same lobe on the far side of a rough sheet
    vec3 straight;  // what passes a smooth sheet undeflected. No lobe has it: see path.glsl
    float glass;    // the share that is the boundary of a volume
    vec3 glass_f0;
    float glass_f90;
    vec3 tint;
    float eta;      // the far side's index of refraction over this side's
    vec3 sheen;
    float sheen_alpha;
    float coat;
    vec3 coat_normal;
    float coat_alpha;
    vec4 chances;   // of sampling GGX reflection, thin, glass and coat. The rest is cosine-weighted
};

float schlick_weight(float cosine) {
    float x = clamp(1.0 - cosine, 0.0, 1.0);
    return x * x * x * x * x;
}

// A shading normal may send the mirror direction into the surface, which would show as a black rim.
// This bends it just far enough that the direction grazes the surface instead.
vec3 keep_reflection_above(vec3 shading_normal, vec3 normal, vec3 towards_eye) {
    vec3 mirrored = reflect(-towards_eye, shading_normal);
    float lack = min(0.9 * dot(towards_eye, normal), 0.02) - dot(mirrored, normal);
    if (lack <= 0.0 && dot(shading_normal, towards_eye) > 0.0) return shading_normal;
    return unit_or(towards_eye + unit_or(mirrored + max(lack, 0.0) * normal, normal), normal);
}

Bsdf bsdf_at(Surface surface, vec3 towards_eye) {
    PackedMaterial material = surface.material;
    vec3 base = material.base_colour.rgb;
    vec3 normal = VERTICES ? keep_reflection_above(surface.shading_normal, surface.normal, towards_eye) : surface.normal;
    // Light crosses a volume's boundary twice, and is to take on its colour once.
    Bsdf bsdf = Bsdf(towards_eye, surface.normal, surface.shading_normal, normal, clamp(dot(towards_eye, normal), 1e-6, 1.0),
                     ggx_alpha(material.roughness), base, vec3(0), vec3(0), vec3(0), vec3(0), 0.0, vec3(0), 0.0, sqrt(base), 1.5,
                     vec3(0), 1.0, 0.0, surface.normal, 1.0, vec4(0));
    if (!GLOSS) return bsdf;

    float left = 1.0, sheen_albedo = 0.0;
    if (LAYERS) {
        if (VERTICES) bsdf.coat_normal = keep_reflection_above(surface.coat_normal, surface.normal, towards_eye);
        vec4 albedo = albedos(clamp(dot(towards_eye, bsdf.coat_normal), 0.0, 1.0), material.clearcoat_roughness);
        bsdf.coat = material.clearcoat;
        bsdf.coat_alpha = ggx_alpha(material.clearcoat_roughness);
        bsdf.chances.w = bsdf.coat * (0.04 * albedo.x + albedo.y);
        left = 1.0 - bsdf.chances.w;

        // The sheen lobe reflects more than it receives at the very edge, so it is scaled down there.
        float sheen = albedos(bsdf.cos_out, material.sheen_roughness).w;
        bsdf.sheen = left * material.sheen_colour / max(sheen, 1.0);
        bsdf.sheen_alpha = max(material.sheen_roughness * material.sheen_roughness, 0.05);
        sheen_albedo = max3(bsdf.sheen) * sheen;
        left -= sheen_albedo;
    }

    vec4 albedo = albedos(bsdf.cos_out, material.roughness);
    vec3 f0 = min(material.f0, 1.0) * material.specular;
    float transmission = TRANSMISSION ? material.transmission : 0.0, dielectric = left * (1.0 - material.metallic);
    if (TRANSMISSION && (material.flags & VOLUME) != 0) {
        bsdf.glass = bsdf.chances.z = dielectric * transmission;
        bsdf.glass_f0 = f0;
        bsdf.glass_f90 = material.specular;
        bsdf.eta = surface.front ? material.ior : 1.0 / material.ior;
        dielectric -= bsdf.glass;
        transmission = 0.0;
    }
    vec3 metal = left * material.metallic * multiple_scattering(albedo, base, 1.0);
    vec3 gloss = multiple_scattering(albedo, f0, material.specular);
    bsdf.f0 = metal * base + dielectric * gloss * f0;
    bsdf.f90 = metal + dielectric * gloss * material.specular;
    bsdf.chances.x = max3(bsdf.f0 * albedo.x + bsdf.f90 * albedo.y);

    vec3 entering = base * dielectric * max(1.0 - max3(gloss * (f0 * albedo.x + material.specular * albedo.y)), 0.0);
    bsdf.diffuse = entering * (1.0 - transmission);
    if (PANES && (material.flags & PANE) != 0) {
        bsdf.straight = entering * transmission;
    } else if (TRANSMISSION) {
        bsdf.thin = entering * transmission / (albedo.x + albedo.y);
        bsdf.chances.y = max3(entering) * transmission;
    }
    bsdf.chances /= max(dot(bsdf.chances, vec4(1)) + max3(bsdf.diffuse) + sheen_albedo, 1e-20);
    return bsdf;
}

// Fresnel's equations, stretched so that they run from the material's f0 to its f90.
vec3 glass_fresnel(Bsdf bsdf, float cosine) {
    float eta = bsdf.eta, far_squared = 1.0 - (1.0 - cosine * cosine) / (eta * eta);
    if (far_squared <= 0.0) return vec3(1);
    float far = sqrt(far_squared);
    vec3 amplitudes = vec3(cosine - eta * far, eta * cosine - far, 1.0 - eta) / vec3(cosine + eta * far, eta * cosine + far, 1.0 + eta);
    vec3 powers = amplitudes * amplitudes;
    return mix(bsdf.glass_f0, vec3(bsdf.glass_f90), clamp((0.5 * (powers.x + powers.y) - powers.z) / (1.0 - powers.z), 0.0, 1.0));
}

// Light from the far side. Walter et al., "Microfacet Models for Refraction through Rough Surfaces" (2007).
vec4 evaluate_through(Bsdf bsdf, vec3 towards_light, float cos_in) {
    float unshadowed = ggx_unshadowed(bsdf.cos_out, cos_in, bsdf.alpha);
    vec3 facet = unit_or(bsdf.towards_eye + reflect(towards_light, bsdf.normal), bsdf.normal);
    vec4 sum = 0.25 * ggx_visible(bsdf.normal, facet, bsdf.cos_out, bsdf.alpha) * vec4(bsdf.thin * unshadowed, bsdf.chances.y);

    facet = unit_or(bsdf.towards_eye + bsdf.eta * towards_light, bsdf.normal);
    facet = dot(facet, bsdf.normal) < 0.0 ? -facet : facet;
    float near = dot(facet, bsdf.towards_eye), far = -dot(facet, towards_light), bend = near - bsdf.eta * far;
    if (bsdf.glass > 0.0 && near > 0.0 && far > 0.0) {
        float density = ggx_visible(bsdf.normal, facet, bsdf.cos_out, bsdf.alpha) * near * far / (bend * bend);
        // Radiance is denser by eta^2 in the denser medium, which cancels that factor of the Jacobian.
        vec3 fresnel = glass_fresnel(bsdf, near);
        sum += density * vec4(bsdf.glass * (1.0 - max3(fresnel)) * bsdf.tint * unshadowed,
                              bsdf.chances.z * (1.0 - max3(fresnel)) * bsdf.eta * bsdf.eta);
    }
    return sum;
}

// The BSDF times the cosine, and in w the density with which sample_bsdf gives this direction.
vec4 evaluate_bsdf(Bsdf bsdf, vec3 towards_light) {
    float cos_in = dot(towards_light, bsdf.normal);
    // The triangle decides the side, so that shading normals leak no light.
    if (dot(towards_light, bsdf.geometric_normal) <= 0.0) {
        return TRANSMISSION && cos_in < 0.0 ? evaluate_through(bsdf, towards_light, -cos_in) : vec4(0);
    }
    vec4 sum = vec4(bsdf.diffuse, max(1.0 - dot(bsdf.chances, vec4(1)), 0.0)) * max(dot(towards_light, bsdf.diffuse_normal), 0.0) / PI;
    if (!GLOSS) return sum;

    vec3 facet = unit_or(bsdf.towards_eye + towards_light, bsdf.normal);
    float cos_facet = dot(facet, bsdf.towards_eye), weight = schlick_weight(cos_facet);
    if (cos_in > 0.0) {
        vec4 fresnel = vec4(mix(bsdf.f0, bsdf.f90, weight), bsdf.chances.x);
        if (TRANSMISSION) {
            vec3 glass = glass_fresnel(bsdf, cos_facet);
            fresnel += vec4(bsdf.glass * glass, bsdf.chances.z * max3(glass));
        }
        fresnel.rgb *= ggx_unshadowed(bsdf.cos_out, cos_in, bsdf.alpha);
        sum += 0.25 * ggx_visible(bsdf.normal, facet, bsdf.cos_out, bsdf.alpha) * fresnel;
    }
    if (LAYERS && cos_in > 0.0) {
        // Estevez and Kulla's "Charlie" distribution (2017), with Ashikhmin's visibility.
        float cosine = dot(facet, bsdf.normal), power = 1.0 / bsdf.sheen_alpha;
        float charlie = (2.0 + power) * pow(max(1.0 - cosine * cosine, 1e-12), 0.5 * power) / (2.0 * PI);
        sum.rgb += bsdf.sheen * charlie * cos_in / (4.0 * (cos_in + bsdf.cos_out - cos_in * bsdf.cos_out));
    }
    float coat_in = dot(towards_light, bsdf.coat_normal), coat_out = max(dot(bsdf.towards_eye, bsdf.coat_normal), 1e-6);
    if (LAYERS && coat_in > 0.0) {
        float reflected = bsdf.coat * mix(0.04, 1.0, weight) * ggx_unshadowed(coat_out, coat_in, bsdf.coat_alpha);
        sum += 0.25 * ggx_visible(bsdf.coat_normal, facet, coat_out, bsdf.coat_alpha) * vec4(vec3(reflected), bsdf.chances.w);
    }
    return sum;
}

// Draws a direction from one lobe. It fails if that lands on the side where the lobe is not.
bool sample_bsdf(Bsdf bsdf, vec2 u, float choice, out vec3 towards_light) {
    vec4 ends = bsdf.chances;
    ends.yzw += ends.xyz;
    ends.zw += ends.xy;
    bool through = false;
    vec3 normal = bsdf.normal;
    if (!GLOSS || choice >= ends.w) {
        normal = bsdf.diffuse_normal;
        towards_light = normalize(normal + 0.9999 * on_sphere(u));
    } else {
        bool coat = LAYERS && choice >= ends.z;
        if (coat) normal = bsdf.coat_normal;
        vec3 facet = ggx_sample_facet(normal, bsdf.towards_eye, coat ? bsdf.coat_alpha : bsdf.alpha, u);
        towards_light = reflect(-bsdf.towards_eye, facet);
        if (TRANSMISSION && !coat && choice >= ends.y) {
            through = choice - ends.y >= bsdf.chances.z * max3(glass_fresnel(bsdf, dot(facet, bsdf.towards_eye)));
            if (through) towards_light = refract(-bsdf.towards_eye, facet, 1.0 / bsdf.eta);
        } else if (TRANSMISSION && !coat && choice >= ends.x) {
            through = true;
            towards_light = reflect(towards_light, normal);
        }
    }
    vec2 sides = vec2(dot(towards_light, normal), dot(towards_light, bsdf.geometric_normal));
    return through ? max(sides.x, sides.y) < 0.0 : min(sides.x, sides.y) > 0.0;
}
