// glTF's material as a sum of lobes. Each layer passes on only what it does not reflect, so the sum
// never gains light. Directions point away from the surface.

#include "model/ggx.glsl"

// The lobes that are sampled apart from the cosine-weighted one, as indices into `Bsdf.chances`.
const uint LOBE_GLOSS = 0, LOBE_THIN = 1, LOBE_GLASS = 2, LOBE_COAT = 3;

struct Bsdf {
    vec3 towards_eye;
    vec3 geometric_normal;
    vec4 chances;  // of sampling each lobe. The rest goes to the cosine-weighted one

    vec3 diffuse;
    vec3 diffuse_normal;

    // The GGX facets that gloss, thin and glass share.
    vec3 normal;
    float cos_out;
    float alpha;

    // Gloss: the reflection of metal and dielectric together, head on and at the rim.
    vec3 f0;
    vec3 f90;

    vec3 thin;      // the same lobe on the far side of a rough sheet
    vec3 straight;  // what passes a smooth sheet undeflected. No lobe has it: see path.glsl

    float glass;  // the share that is the boundary of a volume
    vec3 glass_f0;
    float glass_f90;
    vec3 tint;
    float eta;  // the far side's index of refraction over this side's

    vec3 sheen;
    float sheen_alpha;

    float coat;
    vec3 coat_normal;
    float coat_alpha;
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

// A Lambertian surface: every other lobe is off.
Bsdf matte_bsdf(Surface surface, vec3 towards_eye) {
    Bsdf bsdf;
    bsdf.towards_eye = towards_eye;
    bsdf.geometric_normal = surface.normal;
    bsdf.chances = vec4(0);

    bsdf.diffuse = surface.material.base_colour.rgb;
    bsdf.diffuse_normal = surface.shading_normal;

    bsdf.normal = VERTICES ? keep_reflection_above(surface.shading_normal, surface.normal, towards_eye) : surface.normal;
    bsdf.cos_out = clamp(dot(towards_eye, bsdf.normal), 1e-6, 1.0);
    bsdf.alpha = ggx_alpha(surface.material.roughness);

    bsdf.f0 = bsdf.f90 = bsdf.thin = bsdf.straight = vec3(0);

    bsdf.glass = bsdf.glass_f90 = 0.0;
    bsdf.glass_f0 = bsdf.tint = vec3(0);
    bsdf.eta = 1.5;

    bsdf.sheen = vec3(0);
    bsdf.sheen_alpha = 1.0;

    bsdf.coat = 0.0;
    bsdf.coat_normal = surface.normal;
    bsdf.coat_alpha = 1.0;
    return bsdf;
}

// Adds the clearcoat, and returns the share of the light that it reflects.
float add_coat(inout Bsdf bsdf, Surface surface) {
    float roughness = surface.material.clearcoat_roughness;
    if (VERTICES) bsdf.coat_normal = keep_reflection_above(surface.coat_normal, surface.normal, bsdf.towards_eye);
    vec4 albedo = albedos(clamp(dot(bsdf.towards_eye, bsdf.coat_normal), 0.0, 1.0), roughness);
    bsdf.coat = surface.material.clearcoat;
    bsdf.coat_alpha = ggx_alpha(roughness);
    bsdf.chances[LOBE_COAT] = bsdf.coat * (0.04 * albedo.x + albedo.y);
    return bsdf.chances[LOBE_COAT];
}

// Adds the sheen, which gets the share `arriving` of the light. Returns the share that it reflects.
float add_sheen(inout Bsdf bsdf, PackedMaterial material, float arriving) {
    // The lobe reflects more than it receives at the very edge, so it is scaled down there.
    float albedo = albedos(bsdf.cos_out, material.sheen_roughness).w;
    bsdf.sheen = arriving * material.sheen_colour / max(albedo, 1.0);
    bsdf.sheen_alpha = max(material.sheen_roughness * material.sheen_roughness, 0.05);
    return max3(bsdf.sheen) * albedo;
}

// Makes this share of the surface the boundary of a volume.
void add_glass(inout Bsdf bsdf, Surface surface, vec3 f0, float share) {
    bsdf.glass = bsdf.chances[LOBE_GLASS] = share;
    bsdf.glass_f0 = f0;
    bsdf.glass_f90 = surface.material.specular;
    // Light crosses a volume's boundary twice, and is to take on its colour once.
    bsdf.tint = sqrt(surface.material.base_colour.rgb);
    bsdf.eta = surface.front ? surface.material.ior : 1.0 / surface.material.ior;
}

// Adds the metal and the dielectric under the layers, which get the share `arriving` of the light.
void add_base(inout Bsdf bsdf, Surface surface, float arriving) {
    PackedMaterial material = surface.material;
    vec3 base = material.base_colour.rgb, f0 = min(material.f0, 1.0) * material.specular;
    float dielectric = arriving * (1.0 - material.metallic);
    float transmission = TRANSMISSION ? material.transmission : 0.0;
    if (TRANSMISSION && (material.flags & MATERIAL_VOLUME) != 0) {
        add_glass(bsdf, surface, f0, dielectric * transmission);
        dielectric -= bsdf.glass;
        transmission = 0.0;
    }

    vec4 albedo = albedos(bsdf.cos_out, material.roughness);
    vec3 metal = arriving * material.metallic * multiple_scattering(albedo, base, 1.0);
    vec3 gloss = multiple_scattering(albedo, f0, material.specular);
    bsdf.f0 = metal * base + dielectric * gloss * f0;
    bsdf.f90 = metal + dielectric * gloss * material.specular;
    bsdf.chances[LOBE_GLOSS] = max3(bsdf.f0 * albedo.x + bsdf.f90 * albedo.y);

    // What the dielectric does not reflect is scattered back, or passes a thin sheet.
    float reflected = max3(gloss * (f0 * albedo.x + material.specular * albedo.y));
    vec3 entering = base * dielectric * max(1.0 - reflected, 0.0);
    bsdf.diffuse = entering * (1.0 - transmission);
    if (PANES && (material.flags & MATERIAL_PANE) != 0) {
        bsdf.straight = entering * transmission;
    } else if (TRANSMISSION) {
        bsdf.thin = entering * transmission / (albedo.x + albedo.y);
        bsdf.chances[LOBE_THIN] = max3(entering) * transmission;
    }
}

// The layers from the top down.
Bsdf bsdf_at(Surface surface, vec3 towards_eye) {
    Bsdf bsdf = matte_bsdf(surface, towards_eye);
    if (!GLOSS) return bsdf;

    float arriving = 1.0, sheen_albedo = 0.0;
    if (LAYERS) {
        arriving -= add_coat(bsdf, surface);
        sheen_albedo = add_sheen(bsdf, surface.material, arriving);
        arriving -= sheen_albedo;
    }
    add_base(bsdf, surface, arriving);

    // So far each chance is what its lobe reflects. Diffuse and sheen share the cosine-weighted one.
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
    vec4 sum = 0.25 * ggx_visible(bsdf.normal, facet, bsdf.cos_out, bsdf.alpha) * vec4(bsdf.thin * unshadowed, bsdf.chances[LOBE_THIN]);

    facet = unit_or(bsdf.towards_eye + bsdf.eta * towards_light, bsdf.normal);
    facet = dot(facet, bsdf.normal) < 0.0 ? -facet : facet;
    float near = dot(facet, bsdf.towards_eye), far = -dot(facet, towards_light), bend = near - bsdf.eta * far;
    if (bsdf.glass > 0.0 && near > 0.0 && far > 0.0) {
        float density = ggx_visible(bsdf.normal, facet, bsdf.cos_out, bsdf.alpha) * near * far / (bend * bend);
        // Radiance is denser by eta^2 in the denser medium, which cancels that factor of the Jacobian.
        vec3 fresnel = glass_fresnel(bsdf, near);
        sum += density * vec4(bsdf.glass * (1.0 - max3(fresnel)) * bsdf.tint * unshadowed,
                              bsdf.chances[LOBE_GLASS] * (1.0 - max3(fresnel)) * bsdf.eta * bsdf.eta);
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
        vec4 fresnel = vec4(mix(bsdf.f0, bsdf.f90, weight), bsdf.chances[LOBE_GLOSS]);
        if (TRANSMISSION) {
            vec3 glass = glass_fresnel(bsdf, cos_facet);
            fresnel += vec4(bsdf.glass * glass, bsdf.chances[LOBE_GLASS] * max3(glass));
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
        sum += 0.25 * ggx_visible(bsdf.coat_normal, facet, coat_out, bsdf.coat_alpha) * vec4(vec3(reflected), bsdf.chances[LOBE_COAT]);
    }
    return sum;
}

// Draws a direction from one lobe. It fails if that lands on the side where the lobe is not.
bool sample_bsdf(Bsdf bsdf, vec2 u, float choice, out vec3 towards_light) {
    // The running sums of the chances: `choice` picks the lobe in whose stretch it falls.
    vec4 ends = bsdf.chances;
    ends.yzw += ends.xyz;
    ends.zw += ends.xy;
    bool through = false;
    vec3 normal = bsdf.normal;
    if (!GLOSS || choice >= ends[LOBE_COAT]) {
        normal = bsdf.diffuse_normal;
        towards_light = cosine_weighted(normal, u);
    } else {
        bool coat = LAYERS && choice >= ends[LOBE_GLASS];
        if (coat) normal = bsdf.coat_normal;
        vec3 facet = ggx_sample_facet(normal, bsdf.towards_eye, coat ? bsdf.coat_alpha : bsdf.alpha, u);
        towards_light = reflect(-bsdf.towards_eye, facet);
        if (TRANSMISSION && !coat && choice >= ends[LOBE_THIN]) {
            float reflectance = max3(glass_fresnel(bsdf, dot(facet, bsdf.towards_eye)));
            through = choice - ends[LOBE_THIN] >= bsdf.chances[LOBE_GLASS] * reflectance;
            if (through) towards_light = refract(-bsdf.towards_eye, facet, 1.0 / bsdf.eta);
        } else if (TRANSMISSION && !coat && choice >= ends[LOBE_GLOSS]) {
            through = true;
            towards_light = reflect(towards_light, normal);
        }
    }
    vec2 sides = vec2(dot(towards_light, normal), dot(towards_light, bsdf.geometric_normal));
    return through ? max(sides.x, sides.y) < 0.0 : min(sides.x, sides.y) > 0.0;
}
